// Opening, closing and flagging descriptors.

#include <atomic>

#include "compat/libelf/model.hpp"

namespace unspool::libelf {
namespace {

constinit std::atomic<bool> version_agreed{false};

Elf* new_descriptor(Elf_Cmd command) {
  void* memory = std::malloc(sizeof(Elf));
  if (memory == nullptr) return fail_memory();
  Elf* elf = new (memory) Elf();
  elf->command = command;
  return elf;
}

Elf* with_prefix(Elf* elf) {
  elf->prefix = {.kind = elf->kind,
                 .command = elf->command,
                 .elf_class = elf->elf_class,
                 .descriptor = elf->source.descriptor(),
                 .base = elf->source.base(),
                 .size = elf->source.size(),
                 .header_in_0_188 = &elf->ehdr,
                 .header_in_0_194 = &elf->ehdr};
  return elf;
}

/// Frees a descriptor that nothing uses, and then the archives that only it kept alive.
void collect(Elf* elf) {
  while (elf != nullptr && elf->uses == 0 && elf->open_members == 0) {
    Elf* parent = elf->parent;
    elf->~Elf();
    std::free(elf);
    if (parent != nullptr) --parent->open_members;
    elf = parent;
  }
}

bool identify(Elf& elf) {
  uint8_t ident[sizeof(Elf64_Ehdr)] = {};  // One read serves for the whole header.
  if (!elf.source.read({0, std::min<uint64_t>(sizeof ident, elf.source.size())}, ident)) {
    return false;
  }
  if (std::memcmp(ident, ARMAG, SARMAG) == 0) elf.kind = ELF_K_AR;
  if (std::memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_VERSION] != EV_CURRENT ||
      (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
      (ident[EI_DATA] != ELFDATA2LSB && ident[EI_DATA] != ELFDATA2MSB)) {
    return true;
  }
  // Refusing a member would hide all that follow it.
  if (elf.parent != nullptr && elf.source.size() < Ehdr::size(ident[EI_CLASS] == ELFCLASS64)) {
    return true;
  }
  elf.kind = ELF_K_ELF;
  elf.elf_class = ident[EI_CLASS];
  elf.stored_foreign = ident[EI_DATA] == ELFDATA2MSB;
  return read_headers(elf, ident);
}

/// A descriptor for existing bytes, whose source `attach` sets up.
Elf* open_existing(Elf_Cmd command, auto attach) {
  Elf* elf = new_descriptor(command);
  if (elf == nullptr) return nullptr;
  if (attach(*elf) && identify(*elf)) return with_prefix(elf);
  elf->uses = 0;
  collect(elf);
  return nullptr;
}

Elf* open_new(int descriptor, Elf_Cmd command) {
  Elf* elf = new_descriptor(command);
  if (elf == nullptr) return nullptr;
  elf->kind = ELF_K_ELF;
  elf->flags = ELF_F_DIRTY;
  elf->source.open_empty(descriptor);
  return with_prefix(elf);
}

Elf* open_through(Elf& reference, int descriptor, Elf_Cmd command) {
  const int own = reference.source.descriptor();
  if (descriptor != -1 && own != -1 && descriptor != own) {
    return fail(ELF_E_ARGUMENT, "the file descriptor is not that of the reference");
  }
  if ((command == ELF_C_RDWR || command == ELF_C_RDWR_MMAP) && !reference.is_writable()) {
    return fail(ELF_E_MODE, "the reference is open for reading only");
  }
  if (reference.kind == ELF_K_AR) {
    return open_existing(reference.command,
                         [&](Elf& elf) { return attach_member(elf, reference); });
  }
  ++reference.uses;
  return &reference;
}

unsigned change_flags(unsigned& flags, Elf_Cmd command, unsigned changed) {
  if (command == ELF_C_SET) return flags |= changed;
  if (command == ELF_C_CLR) return flags &= ~changed;
  return fail_command();
}

}  // namespace
}  // namespace unspool::libelf

using namespace unspool::libelf;

unsigned elf_version(unsigned version) {
  if (version > EV_CURRENT) return fail_version();
  if (version == EV_CURRENT) version_agreed.store(true, std::memory_order_relaxed);
  return EV_CURRENT;
}

Elf* elf_begin(int descriptor, Elf_Cmd command, Elf* reference) {
  if (!version_agreed.load(std::memory_order_relaxed)) {
    return fail(ELF_E_SEQUENCE, "elf_version has not been called");
  }
  switch (command) {
    case ELF_C_NULL:
      return nullptr;
    case ELF_C_WRITE:
    case ELF_C_WRITE_MMAP:
      return open_new(descriptor, command);
    case ELF_C_READ:
    case ELF_C_READ_MMAP:
    case ELF_C_READ_MMAP_PRIVATE:
    case ELF_C_RDWR:
    case ELF_C_RDWR_MMAP:
      if (reference != nullptr) return open_through(*reference, descriptor, command);
      return open_existing(command,
                           [&](Elf& elf) { return elf.source.open_file(descriptor, command); });
    default:
      return fail_command();
  }
}

Elf* elf_memory(char* image, size_t size) {
  if (image == nullptr) return fail_null_argument();
  return open_existing(ELF_C_READ, [&](Elf& elf) {
    elf.source.open_memory(image, size);
    return true;
  });
}

Elf* elf_clone(Elf* elf, Elf_Cmd command) {
  if (!is_elf(elf)) return nullptr;
  if (command != ELF_C_EMPTY) return fail_command();
  // Saving the clone of a member would overwrite the archive.
  Elf* clone = open_new(elf->parent == nullptr ? elf->source.descriptor() : -1, elf->command);
  if (clone != nullptr) clone->elf_class = elf->elf_class;
  return clone;
}

int elf_end(Elf* elf) {
  if (elf == nullptr || elf->uses == 0) return 0;
  const int uses = --elf->uses;
  collect(elf);
  return uses;
}

int elf_cntl(Elf* elf, Elf_Cmd command) {
  if (elf == nullptr) return fail_null_handle(), -1;
  if (command != ELF_C_FDREAD && command != ELF_C_FDDONE) return fail_command(), -1;
  if (command == ELF_C_FDREAD && elf->source.view_all(elf->pool) == nullptr) return -1;
  elf->source.give_up_descriptor();
  return 0;
}

Elf_Kind elf_kind(Elf* elf) { return elf != nullptr ? elf->kind : ELF_K_NONE; }

int gelf_getclass(Elf* elf) { return elf != nullptr ? elf->elf_class : ELFCLASSNONE; }

int64_t elf_getbase(Elf* elf) {
  if (elf == nullptr) return fail_null_handle(), -1;
  return static_cast<int64_t>(elf->source.base());
}

char* elf_getident(Elf* elf, size_t* size) {
  const bool found = has_header(elf);
  if (size != nullptr) *size = found ? EI_NIDENT : 0;
  return found ? reinterpret_cast<char*>(&elf->ehdr) : nullptr;
}

char* elf_rawfile(Elf* elf, size_t* size) {
  if (size != nullptr) *size = 0;
  if (elf == nullptr) return fail_null_handle();
  uint8_t* image = elf->source.view_all(elf->pool);
  if (image != nullptr && size != nullptr) *size = elf->source.size();
  return reinterpret_cast<char*>(image);
}

unsigned elf_flagelf(Elf* elf, Elf_Cmd command, unsigned flags) {
  if (!is_elf(elf)) return 0;
  return change_flags(elf->flags, command, flags & (ELF_F_DIRTY | ELF_F_LAYOUT | ELF_F_PERMISSIVE));
}

unsigned elf_flagehdr(Elf* elf, Elf_Cmd command, unsigned flags) {
  return is_elf(elf) ? change_flags(elf->header_flags, command, flags & ELF_F_DIRTY) : 0;
}

unsigned elf_flagphdr(Elf* elf, Elf_Cmd command, unsigned flags) {
  return is_elf(elf) ? change_flags(elf->segment_flags, command, flags & ELF_F_DIRTY) : 0;
}

unsigned elf_flagscn(Elf_Scn* section, Elf_Cmd command, unsigned flags) {
  if (section == nullptr) return fail_null_handle();
  return change_flags(section->flags, command, flags & ELF_F_DIRTY);
}

unsigned elf_flagshdr(Elf_Scn* section, Elf_Cmd command, unsigned flags) {
  if (section == nullptr) return fail_null_handle();
  return change_flags(section->header_flags, command, flags & ELF_F_DIRTY);
}

unsigned elf_flagdata(Elf_Data* data, Elf_Cmd command, unsigned flags) {
  const Block* block = data != nullptr ? block_of(data) : nullptr;
  if (block == nullptr) return fail_null_handle();
  return change_flags(flags_of(*block), command, flags & ELF_F_DIRTY);
}
