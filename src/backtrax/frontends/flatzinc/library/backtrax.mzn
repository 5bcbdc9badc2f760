% The predicates that `frontends/flatzinc/predicates.py` implements, besides the standard built-ins.
% FlatZinc arrays lose their index sets, so a parameter `first` gives the first index.

predicate backtrax_cardinality(array[int] of var int: x, array[int] of int: values, array[int] of var int: counts);
predicate backtrax_circuit(array[int] of var int: successors, int: first);
predicate backtrax_cumulative(
  array[int] of var int: starts, array[int] of var int: durations, array[int] of var bool: presences,
  array[int] of var int: demands, var int: capacity
);
predicate backtrax_inverse(array[int] of var int: f, int: first_f, array[int] of var int: g, int: first_g);
predicate backtrax_lex_less_equal(array[int] of var int: x, array[int] of var int: y);
predicate backtrax_no_overlap(
  array[int] of var int: starts, array[int] of var int: durations, array[int] of var bool: presences
);
predicate backtrax_regular(
  array[int] of var int: x, int: symbol_count, array[int] of int: targets, int: start, set of int: accepting
);
predicate backtrax_table(array[int] of var int: x, array[int] of int: cells);

% If x and y have a common prefix, appending 1 and 0 to them makes x the greater.
predicate backtrax_lex_less(array[int] of var int: x, array[int] of var int: y) =
  if length(x) < length(y) then backtrax_lex_less_equal(x, y)
  else backtrax_lex_less_equal(array1d(x)[1..length(y)] ++ [1], array1d(y) ++ [0])
  endif;
