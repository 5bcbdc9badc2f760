"""`backtrax devices`."""

from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.util.text import escape_control_characters
lazy from backtrax.engines.gpu.selection import list_devices

LINE_FORMAT = "{number}  {kind}  {name}: {compute_units} compute units, {megabytes:,} MB, {driver}"


@options.define_command("devices")
@options.json_option
def run_devices(as_json: bool) -> None:
    """List the CUDA and OpenCL devices that `count --device` can use."""
    with CommandContext(1, None) as context:
        rows = [
            {
                "number": device.number,
                "kind": device.kind,
                "name": device.name,
                "compute_units": device.compute_units,
                "megabytes": device.memory_bytes // 10**6,
                "driver": device.driver_name,
                "engine": device.engine,
            }
            for device in list_devices()
        ]
        if as_json:
            context.output.print_json({"devices": rows})
        else:
            for row in rows:
                context.output.print(escape_control_characters(LINE_FORMAT.format_map(row)) + "\n")
