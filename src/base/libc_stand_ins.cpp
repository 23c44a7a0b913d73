#include "base/libc_stand_ins.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>

#include "base/system.hpp"
#include "base/text.hpp"
#include "base/writer.hpp"

namespace unspool::stand_in {
namespace {

/// Blocks are few, so each is a mapping of its own, which starts with its size.
constexpr size_t header_size = 64;

void* open_block(void* mapping, size_t mapping_size) {
  if (mapping == nullptr) return nullptr;
  std::memcpy(mapping, &mapping_size, sizeof mapping_size);
  return static_cast<char*>(mapping) + header_size;
}

char* mapping_of(void* block) { return static_cast<char*>(block) - header_size; }

void write_conversion(Writer& out, std::string_view& format, va_list* arguments) {
  const bool is_long = format.starts_with('l') || format.starts_with('z');
  format = drop_chars(format, format.find_first_not_of("lz"));
  const char letter = format.empty() ? '?' : format.front();
  format = drop_chars(format, 1);
  if (letter == 'd') {
    out.signed_decimal(is_long ? va_arg(*arguments, int64_t) : va_arg(*arguments, int));
  } else if (letter == 'u' || letter == 'x') {
    const uint64_t value = is_long ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
    letter == 'u' ? out.decimal(value) : out.hex(value);
  } else {
    out.character(letter);
  }
}

int print_list(char* buffer, size_t size, std::string_view format, va_list* arguments) {
  FixedString<64> text;
  while (!format.empty()) {
    const bool has_conversion = format.find('%') != std::string_view::npos;
    text.text(take_until(format, '%'));
    if (has_conversion) write_conversion(text, format, arguments);
  }
  if (size != 0) {
    const size_t count = std::min(size - 1, text.view().size());
    std::memcpy(buffer, text.view().data(), count);
    buffer[count] = '\0';
  }
  return static_cast<int>(text.view().size());
}

long without_error_code(long answer) { return std::max(answer, -1L); }

}  // namespace

void* allocate(size_t size) {
  if (size > SIZE_MAX - header_size) return nullptr;
  return open_block(sys::map_pages(size + header_size), size + header_size);
}

void* allocate_zeroed(size_t count, size_t size) {
  size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? nullptr : allocate(total);
}

void* reallocate(void* block, size_t size) {
  if (block == nullptr) return allocate(size);
  if (size > SIZE_MAX - header_size) return nullptr;
  char* mapping = mapping_of(block);
  return open_block(sys::remap_pages(mapping, load<size_t>(mapping), size + header_size),
                    size + header_size);
}

void release(void* block) {
  if (block != nullptr) sys::unmap_pages(mapping_of(block), load<size_t>(mapping_of(block)));
}

// NOLINTBEGIN(modernize-avoid-variadic-functions): these have the C library's signatures.
#define UNSPOOL_PRINT_ARGUMENTS(size)                              \
  va_list arguments;                                               \
  va_start(arguments, format);                                     \
  const int length = print_list(buffer, size, format, &arguments); \
  va_end(arguments);                                               \
  return length

int print(char* buffer, const char* format, ...) { UNSPOOL_PRINT_ARGUMENTS(SIZE_MAX); }

int print_at_most(char* buffer, size_t size, const char* format, ...) {
  UNSPOOL_PRINT_ARGUMENTS(size);
}

int print_checked(char* buffer, int /*level*/, size_t room, const char* format, ...) {
  UNSPOOL_PRINT_ARGUMENTS(room);
}

int print_at_most_checked(char* buffer, size_t size, int /*level*/, size_t room, const char* format,
                          ...) {
  UNSPOOL_PRINT_ARGUMENTS(std::min(size, room));
}
// NOLINTEND(modernize-avoid-variadic-functions)

void* copy_checked(void* to, const void* from, size_t size, size_t room) {
  return move_checked(to, from, size, room);
}

void* move_checked(void* to, const void* from, size_t size, size_t room) {
  if (size > room) __builtin_trap();
  return std::memmove(to, from, size);
}

void* fill_checked(void* to, int byte, size_t size, size_t room) {
  if (size > room) __builtin_trap();
  return std::memset(to, byte, size);
}

int open_file(const char* path, int flags) {
  return static_cast<int>(
      without_error_code(sys::call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC)));
}

long read_file(int descriptor, void* buffer, size_t size) {
  // A failure is reported as the end of the file, since errno could not tell the caller more.
  return std::max(sys::call(SYS_read, descriptor, buffer, size), 0L);
}

int close_file(int descriptor) {
  return static_cast<int>(without_error_code(sys::call(SYS_close, descriptor)));
}

uint64_t begin_trace() { return 0; }
void end_trace() {}

}  // namespace unspool::stand_in
