"""The CUDA kernel: each warp takes tasks from a stack in device memory, and counts or splits them.

A task is a record of 64-bit words: the index of the batch task that it descends from, its level, and the
domains of variables 1 to that level. A warp counts a task that fits `warp_search.py`. It splits any other
task, or one that exceeds the step limit, into an output buffer, which the host pushes onto the stack.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding, ir

from backtrax.codegen.builder import BOOL, U32, U64, VOID, FunctionBuilder, Pointer, Value
from backtrax.codegen.object_code import LLVM_LOCK, CacheEntry, optimize_module
from backtrax.engines.gpu.warp import SHARED_SPACE, WARP_SIZE, Warp
from backtrax.engines.gpu.warp_search import GLOBAL_BYTES, MAX_LEVEL, WarpConfig, WarpSearch
from backtrax.engines.simd.compiler import SOURCES
from backtrax.engines.simd.limits import LANE_BITS, MAX_DOMAIN_SPLIT_VARIABLES, MAX_VARIABLES
from backtrax.engines.simd.setup import TaskSource
from backtrax.model.tables import WORD_BITS

KERNEL_NAME = "count_tasks"
MIN_COMPUTE_CAPABILITY = 7
RECORD_HEADER_WORDS = 2
SPLIT_STEPS = 16  # what a split counts toward `launch_step_limit`

# Word indexes of a launch's counters. The last two are arrays, by the level of the searched task.
POP_COUNT, OUTPUT_SIZE, SEARCH_COUNTS = range(3)
STEP_COUNTS = SEARCH_COUNTS + MAX_LEVEL + 1
COUNTER_WORDS = STEP_COUNTS + MAX_LEVEL + 1


class KernelArguments[Word](NamedTuple):
    """All are 64-bit. The first seven are device addresses."""

    supports: Word
    variables: Word
    """`MAX_VARIABLES` words for each batch task: the table index of the variable at each level."""

    counts: Word
    """The solutions found so far for each batch task."""

    counters: Word
    stack: Word
    output: Word
    warp_memory: Word
    table_width: Word
    is_all_different: Word
    record_words: Word
    stack_size: Word
    output_limit: Word
    """A warp takes no task once the output holds this many. Each adds at most `WORD_BITS` more."""

    search_level: Word
    """Tasks above this level are split without a search."""

    task_step_limit: Word
    launch_step_limit: Word


@cache
def compile_ptx(config: WarpConfig) -> bytes:
    entry = CacheEntry("cuda", [*SOURCES, Path(__file__).parent], config)
    if (ptx := entry.read()) is None:
        with LLVM_LOCK:
            binding.initialize_all_targets()
            binding.initialize_all_asmprinters()
            target = binding.Target.from_triple("nvptx64-nvidia-cuda")
            machine = target.create_target_machine(
                f"sm_{MIN_COMPUTE_CAPABILITY}0", "+ptx76", opt=2, codemodel="default"
            )
            entry.write(ptx := machine.emit_assembly(optimize_module(build_module(config), machine)).encode())
    return ptx


def build_module(config: WarpConfig) -> Any:
    module = ir.Module()
    builder = FunctionBuilder(module, KERNEL_NAME, [U64] * len(KernelArguments._fields), VOID)
    builder.function.attributes.alignstack = 0
    block_size = WARP_SIZE * config.warps_per_block
    for name, number in {"kernel": 1, "maxntidx": block_size, "minctasm": config.min_blocks_per_unit}.items():
        module.add_named_metadata("nvvm.annotations", [builder.function, name, U32(number)])
    _KernelEmitter(builder, config).emit_main_loop()
    builder.ir.ret_void()
    return module


class _KernelEmitter:
    def __init__(self, builder: FunctionBuilder, config: WarpConfig) -> None:
        self._builder, self._config, self._warp = builder, config, Warp(builder)
        self._arguments = KernelArguments(*map(builder.get_argument, range(len(KernelArguments._fields))))
        self._counters = self._get_words(self._arguments.counters)

    def _get_words(self, address: Value) -> Pointer:
        return self._warp.to_global_pointer(address).cast(U64)

    def emit_main_loop(self) -> None:
        builder, warp, arguments, config = self._builder, self._warp, self._arguments, self._config
        warp_index = warp.broadcast_first_lane(warp.read_register("tid.x") >> 5)
        shared_memory = builder.declare_global(
            "shared", config.warps_per_block * config.shared_bytes, None, SHARED_SPACE
        )
        shared_memory += warp_index * config.shared_bytes
        global_index = warp.read_register("ctaid.x") * config.warps_per_block + warp_index
        memory = warp.to_global_pointer(arguments.warp_memory) + global_index.cast(U64) * GLOBAL_BYTES

        launch_steps = builder.declare_local(0)
        with (
            builder.block() as exit_if,
            builder.while_(lambda: launch_steps.load() < arguments.launch_step_limit),
        ):
            exit_if(warp.fetch_and_add(self._counters + OUTPUT_SIZE, 0).cast(U64) >= arguments.output_limit)
            pop_count = warp.fetch_and_add(self._counters + POP_COUNT, 1).cast(U64)
            exit_if(pop_count >= arguments.stack_size)
            record = (
                self._get_words(arguments.stack)
                + (arguments.stack_size - 1 - pop_count) * arguments.record_words
            )
            batch_index, (task, wide_level) = record[0], self._read_task(record)

            is_counted = builder.declare_local(0, BOOL)
            with builder.if_(wide_level.equals(0) & (task.root_level <= arguments.search_level)):
                search = WarpSearch(warp, config, shared_memory, memory)
                is_counted.store(search.emit_search(task, arguments.task_step_limit.cast(U32)))
                solution_count, step_count = (
                    search.solution_count.load().cast(U64),
                    search.step_count.load().cast(U64),
                )
                with builder.if_(is_counted.load() & (solution_count > 0)):
                    (self._get_words(arguments.counts) + batch_index).increment_atomically(solution_count)
                with builder.if_(warp.lane.equals(0)):
                    (self._counters + task.root_level + SEARCH_COUNTS).increment_atomically(1)
                    (self._counters + task.root_level + STEP_COUNTS).increment_atomically(step_count)
                launch_steps.increment(step_count)
            with builder.if_(~is_counted.load()):
                self._emit_split(record)
                launch_steps.increment(SPLIT_STEPS)

    def _read_task(self, record: Pointer) -> tuple[TaskSource, Value]:
        """Also return the highest level whose domain has over `LANE_BITS` values, or 0."""
        builder, arguments = self._builder, self._arguments
        level, domains = record[1], record + RECORD_HEADER_WORDS
        union, wide_level = builder.declare_local(0), builder.declare_local(0)
        with builder.for_(0, level) as index:
            union.store(union.load() | domains[index])
            wide_level.store((domains[index].popcount() > LANE_BITS).select(index + 1, wide_level.load()))
        is_shared = arguments.is_all_different.not_equals(0) & (union.load().popcount() <= LANE_BITS)
        variables = self._get_words(arguments.variables) + record[0] * MAX_VARIABLES
        supports, shared_values = self._get_words(arguments.supports), is_shared.select(union.load(), 0)
        return TaskSource(
            supports, arguments.table_width, level, variables, domains, shared_values
        ), wide_level.load()

    def _emit_split(self, record: Pointer) -> None:
        """Branch on the top variable, or split a wide domain if few variables remain. Lane i has domain i."""
        builder, warp, arguments = self._builder, self._warp, self._arguments
        task, wide_level = self._read_task(record)
        is_domain_split = (wide_level > 0) & (task.root_level <= MAX_DOMAIN_SPLIT_VARIABLES)
        split_index = is_domain_split.select(wide_level, task.root_level) - 1
        child_level = is_domain_split.select(task.root_level, task.root_level - 1)
        index = warp.lane.cast(U64).min(child_level - 1)
        supports = (
            task.supports + task.variables[split_index] * WORD_BITS * task.table_width + task.variables[index]
        )

        remaining_values = builder.declare_local(task.domains[split_index])
        with builder.while_(lambda: remaining_values.load().not_equals(0)):
            previous_values = remaining_values.load()
            with builder.for_(0, is_domain_split.select(builder.to_value(LANE_BITS), 1)):
                remaining_values.store(remaining_values.load() & remaining_values.load() - 1)
            split_mask = index.equals(split_index).select(previous_values ^ remaining_values.load(), -1)
            support = supports[previous_values.count_trailing_zeros() * task.table_width]
            domain = task.domains[index] & is_domain_split.select(split_mask, support)
            with builder.if_(warp.ballot(domain.equals(0)).equals(0)):
                slot = warp.fetch_and_add(self._counters + OUTPUT_SIZE, 1).cast(U64)
                child = self._get_words(arguments.output) + slot * arguments.record_words
                child[0], child[1], child[index + RECORD_HEADER_WORDS] = record[0], child_level, domain
