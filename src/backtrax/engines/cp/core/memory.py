"""The layout of `memory`, the trail, and the propagation queues.

    | registers | variables, propagators | subscriptions | solution buffer | learning regions | trail ...

A variable takes integers from 0 up. It always has bounds, and also a bitset if it can lose interior values.
Its upper bound is stored negated, so that either bound is a `key` with the invariant
`memory[key] <= signed value`, and `key ^ 1` is the opposite bound. A list starts with its length.
"""

type Memory = memoryview[int]

(
    FAILED,  # nonzero after a failure: the variable whose domain became empty, or ZERO_VARIABLE
    TRAIL_END,  # the trail consists of (address, previous value) pairs
    TRAIL_START,
    TRAIL_LIMIT,  # beyond this, the trail may lack space for one more step
    VARIABLE_QUEUE,  # head and tail of the queue of modified variables
    _,
    PROPAGATOR_QUEUE,  # head and tail of the queue of scheduled propagators
    _,
    SLOW_QUEUE,  # the same for expensive propagators, which run last
    _,
    STEP_COUNT,  # identical when interpreted and compiled, so that no result depends on a clock
    STEP_LIMIT,
    PENDING_CALLBACK,  # the propagator that Python must run
    DECISION,  # the latest decision: DECISION_LOWER <= this variable <= DECISION_UPPER
    DECISION_LOWER,
    DECISION_UPPER,
    DECISION_TRAIL_END,  # TRAIL_END before that decision, or 0 at the root
    ALTERNATIVE_FRACTION,  # the fraction of the task below its negation
    IS_PROJECTED_DECISION,  # 0 if its negation leads only to the same projected solution
    NODE_FRACTION,  # the fraction of the task below this node, in units of 1 / FRACTION_SCALE
    FRACTION_DONE,
    DECISIONS,  # the decision variables are listed from here to DECISIONS_END, the projected ones first
    PROJECTED_END,
    DECISIONS_END,
    FIRST_UNFIXED,  # all earlier variables in that list are fixed
    MAX_CANDIDATES,  # the number of unfixed variables that variable selection compares
    SELECTED_VARIABLE,  # the variable whose SELECTED event has been propagated at this node
    PERMUTATIONS,  # a list of the all-different propagators that must use every value
    OBJECTIVE_PROPAGATORS,  # a list of the propagators that tighten with each incumbent
    VARIABLES,  # a list of all variables
    RECORDED_VARIABLES,  # a list of those whose values make up a solution's record
    SOLUTION_COUNT,  # since Python last reset it
    SOLUTION_LIMIT,
    SOLUTION_BUFFER,  # 0 if solutions are only counted
    FAILURE_COUNT,
    FAILURE_LIMIT,
    WEIGHT_INCREMENT,  # added to branching weights on each failure: 0 or 1
    RANDOM_STATE,  # 0 to try the lowest value first
    COMMAND,
    REASON,  # the running propagator
    REASON_DATA,  # what its explain function needs to know about the next inference
    IS_LEARNING,  # the remaining registers are used only if this is 1
    LEVEL,  # the number of decisions
    EVENTS,  # a region has a start, an end of its used part, and a limit
    EVENTS_END,
    EVENTS_LIMIT,
    LITERALS,  # a stack of explanations
    LITERALS_END,
    LITERALS_LIMIT,
    NOGOODS,
    NOGOODS_END,
    NOGOODS_LIMIT,
    WATCH_LISTS,
    WATCH_LISTS_END,
    WATCH_LISTS_LIMIT,
    IS_OUT_OF_SPACE,  # in one of those regions
    NEXT_EVENT,  # the first that the nogoods have not seen
    CONFLICT,  # the event whose literal is false
    MARKED_EVENTS,  # the head of a linked list
    NOGOOD_COUNT,
    MAX_NOGOOD_COUNT,
    HEAP,
    ACTIVITY_INCREMENT,
    IS_SAVING_PHASES,  # 0 once PREFERRED holds the incumbent
    NEXT_RESTART,  # a value of FAILURE_COUNT
    RESTART_UNIT,
    TARGET_KEY,  # if nonzero, a bound on the objective to decide first, until the next restart
    TARGET_VALUE,
    STRATEGY,  # 0, or the branching that is used after every other restart
    RESTART_COUNT,
    LUBY_INDEX,
    LUBY_VALUE,
    REGISTER_COUNT,
) = range(73)

FRACTION_SCALE = 1 << 60

# Values of COMMAND
SEARCH, PROPAGATE, RESTART, SAVE_PHASES_AND_RESTART, FIX_TO_PREFERRED, PREFER_RECORD, APPLY_DECISION = range(
    7
)

# The status with which a command returns. Those after INCONSISTENT interrupt propagation.
CONSISTENT, INCONSISTENT, EXHAUSTED, PAUSED, OUT_OF_MEMORY, NEEDS_CALLBACK, BUFFER_FULL, ABORTED = range(8)
NEEDS_LARGER_REGIONS = 8

# Fields of anything in a queue. PENDING is nonzero while it is queued.
NEXT, PENDING = 2, 3

# Fields of a variable, whose address is a multiple of 4. Subscriptions to FIXED alone come last.
LOWER, NEGATED_UPPER = 0, 1
EQUAL, NOT_EQUAL = 2, 3  # further keys of literals, which are not cells
SIZE, WORD_COUNT, SUBSCRIBED_EVENTS, SUBSCRIPTIONS, FIXED_SUBSCRIPTIONS, SUBSCRIPTIONS_END = range(4, 10)
WEIGHT, PREFERRED, IS_RELAXED, VALUE_RULE = range(10, 14)
REMOVALS, BITSET_WORDS = (
    14,
    15,
)  # an array of NOT_EQUAL events by value; the bitset, followed by that of the root

# Fields for learning precede the variable's address. The first four are relative to a key.
LAST_EVENT, WATCH_TABLE, ROOT_BOUND, STRONGEST_LITERAL = -4, -8, -10, -12
PREFIX_SIZE = 16
ACTIVITY, HEAP_INDEX, SPLIT_VALUE, INITIAL_UPPER = range(-PREFIX_SIZE, -12)
ZERO_VARIABLE = -(-REGISTER_COUNT // 4) * 4 + PREFIX_SIZE

# Events. That of the bound `key` is `1 << (key & 1)`. SELECTED precedes a decision on the variable.
LOWER_CHANGED, UPPER_CHANGED, DOMAIN_CHANGED, FIXED, SELECTED = 1, 2, 4, 8, 16
BOUNDS_CHANGED, ANY_CHANGE = 3, 15

# A subscription is (events, propagator, argument). Unless the argument is DEFERRED, it runs immediately.
SUBSCRIPTION_SIZE, DEFERRED = 3, -1

# Fields of a propagator. SCOPE is a list of the variables whose weights increase when it fails.
KIND, SCOPE, QUEUE, VARIABLE_LIST, FIELDS = 0, 1, 4, 5, 6


def assign(memory: Memory, address: int, value: int) -> None:
    """Write a cell so that backtracking restores it."""
    end = memory[TRAIL_END]
    memory[end] = address
    memory[end + 1] = memory[address]
    memory[TRAIL_END] = end + 2
    memory[address] = value


def undo_trail(memory: Memory, target_end: int) -> None:
    end = memory[TRAIL_END]
    while end > target_end:
        end -= 2
        memory[memory[end]] = memory[end + 1]
    memory[TRAIL_END] = end


def enqueue(memory: Memory, queue: int, item: int, pending: int) -> None:
    if not memory[item + PENDING]:
        memory[item + NEXT] = 0
        if memory[queue]:
            memory[memory[queue + 1] + NEXT] = item
        else:
            memory[queue] = item
        memory[queue + 1] = item
    memory[item + PENDING] |= pending


def dequeue(memory: Memory, queue: int) -> int:
    """Remove the head of `queue`, and return its PENDING field."""
    item = memory[queue]
    pending_mask = memory[item + PENDING]
    memory[queue], memory[item + PENDING] = memory[item + NEXT], 0
    return pending_mask


def schedule(memory: Memory, propagator: int) -> None:
    enqueue(memory, memory[propagator + QUEUE], propagator, 1)
