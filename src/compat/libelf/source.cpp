#include "compat/libelf/source.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/bytes.hpp"

namespace unspool::libelf {
namespace {

/// Has the kernel add zero to the word around `address`, which it reports instead of faulting.
bool is_writable(uintptr_t address) {
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, align_down(address, 4),
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0 ||
         errno != EFAULT;
}

}  // namespace

Source::~Source() {
  if (backing_ == Backing::read_only_mapping || backing_ == Backing::private_mapping) {
    munmap(image_, size_);
  }
}

bool Source::open_file(int file, Elf_Cmd command) {
  struct stat status;
  if (fstat(file, &status) != 0) return fail_io(errno);
  if (S_ISDIR(status.st_mode)) return fail_io(EISDIR);
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) return fail_io(ESPIPE);
  descriptor_ = file;
  size_ = status.st_size;
  if (command != ELF_C_READ_MMAP && command != ELF_C_READ_MMAP_PRIVATE) return true;

  const bool read_only = command == ELF_C_READ_MMAP;
  void* mapping =
      mmap(nullptr, size_, read_only ? PROT_READ : PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  if (mapping == MAP_FAILED) return true;  // What cannot be mapped may still be read.
  image_ = static_cast<uint8_t*>(mapping);
  backing_ = read_only ? Backing::read_only_mapping : Backing::private_mapping;
  return true;
}

void Source::open_memory(char* image, size_t image_size) {
  image_ = reinterpret_cast<uint8_t*>(image);
  size_ = image_size;
  backing_ = Backing::callers_memory;
}

void Source::open_member(const Source& archive, Extent extent) {
  root_ = archive.root_;
  if (archive.image_ != nullptr) image_ = archive.image_ + extent.offset;
  base_ = archive.base_ + extent.offset;
  size_ = extent.size;
  descriptor_ = archive.descriptor_;
}

uint8_t* Source::image() const {
  if (image_ != nullptr) return image_;
  return root_->image_ != nullptr ? root_->image_ + base_ : nullptr;
}

bool Source::can_write(const void* place, size_t length) const {
  const auto address = reinterpret_cast<uintptr_t>(place);
  if (address - reinterpret_cast<uintptr_t>(root_->image_) >= root_->size_) return true;
  if (root_->backing_ != Backing::callers_memory) return !is_read_only();
  return is_writable(address) && is_writable(address + length - 1);
}

bool Source::read(Extent extent, void* to) const {
  if (extent.size == 0) return true;
  if (const uint8_t* bytes = image()) {
    std::memcpy(to, bytes + extent.offset, extent.size);
    return true;
  }
  if (descriptor() < 0) return fail(ELF_E_SEQUENCE, "the file descriptor was given up");
  for (uint64_t done = 0; done < extent.size;) {
    const ssize_t count = pread(descriptor_, static_cast<uint8_t*>(to) + done, extent.size - done,
                                static_cast<off_t>(base_ + extent.offset + done));
    if (count == 0) return fail(ELF_E_IO, "the file has shrunk since it was opened");
    if (count < 0 && errno != EINTR) return fail_io(errno);
    if (count > 0) done += count;
  }
  return true;
}

uint8_t* Source::view(Extent extent, Pool& pool) const {
  if (uint8_t* bytes = image()) return bytes + extent.offset;
  uint8_t* copy = pool.bytes(extent.size);
  return copy != nullptr && read(extent, copy) ? copy : nullptr;
}

uint8_t* Source::view_all(Pool& pool) { return image_ = view({0, size_}, pool); }

void Source::note_written(uint64_t new_size) {
  image_ = nullptr;
  size_ = new_size;
}

}  // namespace unspool::libelf
