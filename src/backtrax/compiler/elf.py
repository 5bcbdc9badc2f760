"""Loads x86-64 ELF object code without LLVM, whose import takes longer than many cached programs run."""

import ctypes
import mmap
import struct
from collections.abc import Mapping

HEADER_PREFIX = b"\x7fELF\x02\x01"  # 64 bits, little-endian
EM_X86_64 = 62
SHT_PROGBITS, SHT_SYMTAB, SHT_RELA = 1, 2, 4
SHF_WRITE, SHF_ALLOC = 1, 2
R_X86_64_64 = 1

_process = ctypes.CDLL(None)
_images: list[mmap.mmap] = []  # loaded code is never unloaded


def load_elf_object(data: bytes, imports: Mapping[str, int]) -> dict[str, int] | None:
    """Return the address of each symbol that `data` defines, or None if it takes LLVM's loader.

    An undefined symbol is looked up in `imports`, and then in the process.
    """
    if not data.startswith(HEADER_PREFIX) or struct.unpack_from("<H", data, 18)[0] != EM_X86_64:
        return None
    table_offset, section_count = struct.unpack_from("<Q12xH", data, 40)
    sections = list(
        struct.iter_unpack("<4xIQ8xQQII16x", data[table_offset : table_offset + 64 * section_count])
    )
    if any(flags & SHF_WRITE for _, flags, *_ in sections):
        return None
    # The file aligns each section, so the whole of it serves as the image.
    image = mmap.mmap(-1, len(data), mmap.MAP_PRIVATE)
    image.write(data)
    base = ctypes.addressof(ctypes.c_char.from_buffer(image))

    addresses, definitions = [], {}
    _, _, offset, size, link, _ = next(section for section in sections if section[0] == SHT_SYMTAB)
    for name_offset, section_index, value in struct.iter_unpack("<I2xHQ8x", data[offset : offset + size]):
        start = sections[link][2] + name_offset
        name = data[start : data.index(0, start)].decode()
        if 0 < section_index < section_count:
            definitions[name] = address = base + sections[section_index][2] + value
        elif section_index == 0 and name:
            address = imports.get(name) or ctypes.cast(_process[name], ctypes.c_void_p).value or 0
        else:
            address = value
        addresses.append(address)

    for section_type, _, offset, size, _, target in sections:
        if (
            section_type == SHT_RELA
            and sections[target][0] == SHT_PROGBITS
            and sections[target][1] & SHF_ALLOC
        ):
            for position, kind, symbol, addend in struct.iter_unpack("<QIIq", data[offset : offset + size]):
                if kind != R_X86_64_64:
                    return None
                struct.pack_into("<Q", image, sections[target][2] + position, addresses[symbol] + addend)
    if _process.mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(data)), mmap.PROT_READ | mmap.PROT_EXEC):
        return None
    _images.append(image)
    return definitions
