include "backtrax.mzn";

predicate fzn_inverse(array[int] of var int: f, array[int] of var int: invf) =
  if length(f) = 0 \/ length(invf) = 0 then length(f) = length(invf)
  else backtrax_inverse(f, min(index_set(f)), invf, min(index_set(invf)))
  endif;
