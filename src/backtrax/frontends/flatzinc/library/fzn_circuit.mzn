include "backtrax.mzn";

% MiniZinc has no circuit of one node.
predicate fzn_circuit(array[int] of var int: x) =
  if length(x) <= 1 then length(x) = 0 else backtrax_circuit(x, min(index_set(x))) endif;
