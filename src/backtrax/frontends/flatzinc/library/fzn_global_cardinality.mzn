include "backtrax.mzn";

predicate fzn_global_cardinality(array[int] of var int: x, array[int] of int: cover, array[int] of var int: counts) =
  if card(array2set(cover)) = length(cover) then backtrax_cardinality(x, cover, counts)
  else forall(i in index_set(cover))(backtrax_cardinality(x, [cover[i]], [counts[i]])) /\ sum(counts) <= length(x)
  endif;
