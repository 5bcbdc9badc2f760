include "backtrax.mzn";

predicate fzn_table_int(array[int] of var int: x, array[int, int] of int: t) =
  if length(x) > 0 then backtrax_table(x, array1d(t)) else true endif;
