"""The search kernel in OpenCL C 1.2, without extensions.

A work-group takes a task from the queue and renumbers its values so that a domain fits 16 bits. A node is
the domains of all the task's variables, two per word. Variable k is assigned when k + 1 are unassigned,
and then keeps that one value. The group alternates between two phases, with a barrier after each:

EXPAND  All lanes together expand the top of the tree into a pool in global memory.
SEARCH  Each lane takes nodes from the pool's lowest level, and searches them on its own stack.

SEARCH takes nearly all the time. Its step is the same instructions at any depth, so lanes do not diverge.
Stacks are interleaved in local memory, which avoids bank conflicts. A launch stops at a step limit, and
saves each group's local memory for the next launch.
"""

from typing import NamedTuple

from backtrax.engines.simd.limits import LANE_BITS

MAX_VARIABLES = 24
TASK_WORDS = 2 + 2 * MAX_VARIABLES
"""The variable count, the shared values (see `TaskShape`), and then each variable with its domain."""

PHASE_STEPS = 256  # of one SEARCH phase
EXPAND_PARENTS = 16  # of one EXPAND phase


class WorkGroupConfig(NamedTuple):
    lane_count: int
    lane_levels: int
    """The maximum number of variables that a lane assigns alone. It must be even."""

    groups_per_unit: int

    def get_constants(self) -> dict[str, int]:
        upper_levels = MAX_VARIABLES - self.lane_levels
        return {
            "LANES": self.lane_count,
            "LEVELS": self.lane_levels,
            "WORDS": self.lane_levels // 2,
            "WIDTH": MAX_VARIABLES // 2,
            "VALUES": LANE_BITS,
            "MAX_VARIABLES": MAX_VARIABLES,
            "TASK_WORDS": TASK_WORDS,
            "PHASE_STEPS": PHASE_STEPS,
            "PARENTS": EXPAND_PARENTS,
            "LOW_LEVEL_NODES": 8 * self.lane_count,
            "UPPER_LEVELS": upper_levels,
            "POOL_NODES": 8 * self.lane_count + (upper_levels + 1) * EXPAND_PARENTS * LANE_BITS,
            "MIN_BRANCH_COUNT": 256 * self.lane_count,
            "STACK_WORDS": self._stack_words,
            "LOCAL_WORDS": self.local_bytes // 4,
        }

    @property
    def local_bytes(self) -> int:
        """The size of a `LocalState`."""
        support_words = self.lane_levels // 2 * self.lane_levels * LANE_BITS
        return 4 * (10 + MAX_VARIABLES + 1 + support_words + self._stack_words * self.lane_count)

    @property
    def global_bytes(self) -> int:
        """The size of a `GlobalState`."""
        row_count = MAX_VARIABLES * LANE_BITS + self.get_constants()["POOL_NODES"]
        register_words = (self.lane_levels // 2 + 1) * self.lane_count
        return self.local_bytes + 4 * (row_count * MAX_VARIABLES // 2 + register_words)

    @property
    def _stack_words(self) -> int:
        return (self.lane_levels + 1) ** 2 // 4


def build_source(config: WorkGroupConfig) -> str:
    sizes = f"(sizeof(LocalState) == {config.local_bytes}) & (sizeof(GlobalState) == {config.global_bytes})"
    macro_definitions = "".join(f"#define {name} {value}\n" for name, value in config.get_constants().items())
    return f"{macro_definitions}{_DATA}typedef char size_assertion[({sizes}) ? 1 : -1];\n{_PHASES}{_KERNEL}"


_DATA = """
#define UNROLLED _Pragma("unroll")
#define FOR_EACH(i, n) for (uint i = get_local_id(0); i < (n); i += LANES)
#define FRAME_OFFSET(k) (((k) + 1) * ((k) + 1) / 4 * LANES)  /* of variables 0 to k */
#define LEVEL_BIT(k) (0x80000000u >> (k))            /* so that clz finds the deepest */

enum { NO_TASK, LOAD_TASK, EXPAND, SEARCH };

typedef struct {
    uint phase, task, step_count, solution_count, has_pending;
    uint root_level, lane_level;               /* lanes search alone from lane_level down */
    uint level, parent_count;         /* of the next EXPAND phase */
    uint is_all_different;                 /* 1 if Hall's condition applies */
    int sizes[MAX_VARIABLES + 1];    /* the pool's node count at each level */
    uint supports[WORDS][LEVELS * VALUES];
    uint stacks[STACK_WORDS * LANES];
} LocalState;

typedef struct {
    uint supports[MAX_VARIABLES * VALUES][WIDTH];  /* by variable and value */
    uint pool[POOL_NODES][WIDTH];
    uint nodes[WORDS][LANES], pending[LANES];   /* each lane's registers, between phases */
    uint saved[LOCAL_WORDS];                    /* the LocalState, between launches */
} GlobalState;
"""

_PHASES = """
uint get_pool_offset(__local LocalState *group, uint level) {
    return level == group->lane_level ? 0 : LOW_LEVEL_NODES + (level - group->lane_level) * PARENTS * VALUES;
}

/* Subtracting 1 from an empty domain borrows its top bit. */
#define CHECK_NODE(node, words, required_values, result) { \\
    uint borrows = 0, values = 0; \\
    UNROLLED for (uint w = 0; w < words; w++) { \\
        borrows |= (node[w] - 0x00010001u) & ~node[w]; \\
        values |= node[w]; \\
    } \\
    result = !(borrows & 0x80008000u) & (popcount((values | values << 16) >> 16) >= (required_values)); \\
}

/* The table values that the bits of variable k's domain stand for. */
ulong get_numbering(__global const ulong *task, uint k) {
    return task[1] ? task[1] : task[3 + 2 * k];
}

uint renumber_domain(ulong domain, ulong numbering) {
    uint bits = 0;
    for (uint bit = 1; numbering; bit <<= 1, numbering &= numbering - 1)
        if (domain & numbering & -numbering) bits |= bit;
    return bits;
}

void load_task(__local LocalState *group, __global GlobalState *memory, __global const ulong *task,
            __global const ulong *table_supports, uint table_width) {
    FOR_EACH(row, group->root_level * VALUES) {
        uint k = row / VALUES, value = row % VALUES;
        ulong remaining = get_numbering(task, k);
        for (uint i = 0; i < value; i++) remaining &= remaining - 1;
        if (!remaining) continue;
        uint table_value = 63 - clz(remaining & -remaining);
        __global const ulong *table_row = table_supports + (task[2 + 2 * k] * 64 + table_value) * table_width;
        for (uint w = 0; w < WIDTH; w++) {
            uint word = 0;
            for (uint j = 2 * w; j < 2 * w + 2; j++) {
                uint domain = j > k ? 0xffff : 1u << value;
                if (j < k) domain = renumber_domain(table_row[task[2 + 2 * j]], get_numbering(task, j));
                word |= domain << j % 2 * 16;
            }
            memory->supports[row][w] = word;
            if (w < WORDS && k < LEVELS) group->supports[w][row] = word;
        }
    }
    FOR_EACH(w, WIDTH) {
        uint word = 0;
        for (uint j = 2 * w; j < 2 * w + 2; j++)
            word |= (j < group->root_level ? renumber_domain(task[3 + 2 * j], get_numbering(task, j)) : 1)
                    << j % 2 * 16;
        memory->pool[get_pool_offset(group, group->root_level)][w] = word;
    }
    memory->pending[get_local_id(0)] = 0;
}

void expand(__local LocalState *group, __global GlobalState *memory) {
    uint k = group->level - 1, first = get_pool_offset(group, group->level) + group->sizes[group->level];
    FOR_EACH(pair, group->parent_count * VALUES) {
        uint parent = first + pair / VALUES, value = pair % VALUES, child[WIDTH];
        if (!(memory->pool[parent][k / 2] >> (k % 2 * 16 + value) & 1)) continue;
        UNROLLED for (uint w = 0; w < WIDTH; w++)
            child[w] = memory->pool[parent][w] & memory->supports[k * VALUES + value][w];
        bool is_promising;
        CHECK_NODE(child, WIDTH, group->is_all_different * group->root_level, is_promising);
        if (!is_promising) continue;
        uint index = get_pool_offset(group, k) + atomic_inc(&group->sizes[k]);
        UNROLLED for (uint w = 0; w < WIDTH; w++) memory->pool[index][w] = child[w];
    }
}

/* Words of assigned variables alone never change, so they stay in registers and off the stack. */
#define PUSH(k) { \\
    UNROLLED for (uint w = 0; w < WORDS; w++) \\
        if (2 * w <= (k)) stack[FRAME_OFFSET(k) + w * LANES] = node[w]; \\
    pending |= LEVEL_BIT(k); \\
}

void search(__local LocalState *group, __global GlobalState *memory) {
    uint lane = get_local_id(0), lane_level = group->lane_level;
    uint required_values = group->is_all_different * min(group->root_level, (uint)LEVELS);
    uint node[WORDS], pending = memory->pending[lane], solution_count = 0;
    __local uint *stack = group->stacks + lane;
    UNROLLED for (uint w = 0; w < WORDS; w++) node[w] = memory->nodes[w][lane];

    for (uint step = 0; step < PHASE_STEPS; step++) {
        if (!pending) {
            int index = atomic_dec(&group->sizes[lane_level]) - 1;
            if (index < 0) break;
            UNROLLED for (uint w = 0; w < WORDS; w++) node[w] = memory->pool[index][w];
            PUSH(lane_level - 1);
        }
        uint k = clz(pending);  /* the deepest variable with a value left to try */
        __local uint *frame = stack + FRAME_OFFSET(k), *branch_word = frame + k / 2 * LANES;
        UNROLLED for (uint w = 0; w < WORDS; w++) if (2 * w <= k) node[w] = frame[w * LANES];

        uint word = *branch_word, shift = k % 2 * 16, untried = word >> shift & 0xffff;
        uint value = 31 - clz(untried);
        *branch_word = word ^ 1u << (shift + value);
        if (untried == 1u << value) pending ^= LEVEL_BIT(k);

        UNROLLED for (uint w = 0; w < WORDS; w++) node[w] &= group->supports[w][k * VALUES + value];
        bool is_promising;
        CHECK_NODE(node, WORDS, required_values, is_promising);
        solution_count += (is_promising & (k == 1)) ? popcount(node[0] & 0xffff) : 0;
        if (is_promising & (k > 1)) PUSH(k - 1);
    }

    UNROLLED for (uint w = 0; w < WORDS; w++) memory->nodes[w][lane] = node[w];
    memory->pending[lane] = pending;
    if (solution_count) atomic_add(&group->solution_count, solution_count);  /* far below 2^32 */
    if (pending) atomic_or(&group->has_pending, 1u);
}
"""

_KERNEL = """
void start_task(__local LocalState *group, __global const ulong *task) {
    group->phase = LOAD_TASK;
    group->root_level = group->lane_level = task[0];
    group->is_all_different = task[1] != 0;
    group->has_pending = group->solution_count = 0;
    for (uint level = 0; level <= MAX_VARIABLES; level++) group->sizes[level] = level == group->root_level;
    /* Lanes search alone from the level that should have many nodes for each. */
    ulong branch_count = 1;
    while (group->lane_level > LEVELS || (group->lane_level > 2 && branch_count < MIN_BRANCH_COUNT
                                          && group->root_level - group->lane_level < UPPER_LEVELS))
        branch_count = min(branch_count * popcount(task[3 + 2 * --group->lane_level]),
                           (ulong)MIN_BRANCH_COUNT);
}

/* Chooses the next phase of the group's task, or NO_TASK at its end. */
void choose_phase(__local LocalState *group) {
    uint level = group->lane_level + 1;
    while (level <= group->root_level && !group->sizes[level]) level++;
    group->sizes[group->lane_level] = max(group->sizes[group->lane_level], 0);
    if (level <= group->root_level && group->sizes[group->lane_level] < LOW_LEVEL_NODES) {
        group->phase = EXPAND;
        group->level = level;
        group->parent_count = min(group->sizes[level], PARENTS);
        group->sizes[level] -= group->parent_count;
    } else {
        group->phase = group->sizes[group->lane_level] || group->has_pending ? SEARCH : NO_TASK;
        group->has_pending = 0;
    }
}

/* queue holds the next task and the number finished. A result is a count and a flag that it is complete. */
__kernel __attribute__((reqd_work_group_size(LANES, 1, 1)))
void count(__global const ulong *table_supports, uint table_width, __global const ulong *tasks,
           uint task_count, volatile __global uint *queue, __global ulong *results,
           __global GlobalState *global_states, uint is_resuming, uint step_limit) {
    __local LocalState local_state;
    __local LocalState *group = &local_state;
    __global GlobalState *memory = global_states + get_group_id(0);
    FOR_EACH(i, LOCAL_WORDS) ((__local uint *)group)[i] = is_resuming ? memory->saved[i] : 0;

    for (;;) {
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0) {
            if (group->phase != NO_TASK) {
                results[2 * group->task] += group->solution_count;
                group->solution_count = 0;
            }
            if (group->step_count < step_limit && group->phase != NO_TASK) {
                choose_phase(group);
                if (group->phase == NO_TASK) {
                    results[2 * group->task + 1] = 1;
                    atomic_inc(queue + 1);
                }
            }
            if (group->step_count >= step_limit) {
                group->step_count = 0;
            } else if (group->phase == NO_TASK && (group->task = atomic_inc(queue)) < task_count) {
                start_task(group, tasks + group->task * TASK_WORDS);
                group->step_count += PHASE_STEPS / 4;
            } else {
                uint phase_steps = group->phase == SEARCH ? PHASE_STEPS : PHASE_STEPS / 16;
                group->step_count = group->phase == NO_TASK ? 0 : group->step_count + phase_steps;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!group->step_count) break;  /* this group has reached step_limit, or has no task */
        if (group->phase == LOAD_TASK)
            load_task(group, memory, tasks + group->task * TASK_WORDS, table_supports, table_width);
        if (group->phase == EXPAND) expand(group, memory);
        if (group->phase == SEARCH) search(group, memory);
    }
    FOR_EACH(i, LOCAL_WORDS) memory->saved[i] = ((__local uint *)group)[i];
}
"""
