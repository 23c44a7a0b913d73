// Stacks that run through a JIT's code. It keeps frame pointers even where it is registered, since
// libunwind does not hear of __register_frame, and libexecinfo of neither kind of registration.

#include "place.hpp"

#ifdef __x86_64__

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>

extern "C" const char generated_link[], generated_link_frames[], generated_link_fde[],
    generated_link_end[];

namespace {

constexpr size_t function_count = 1024;

size_t offset_of(const char* part) {
  return reinterpret_cast<uintptr_t>(part) - reinterpret_cast<uintptr_t>(generated_link);
}

void register_with_libunwind(char* function) {
  static const int32_t table[] = {0, static_cast<int32_t>(offset_of(generated_link_fde))};
  static std::deque<unw_dyn_info_t> registrations;
  for (const char* library : {system_libunwind, usual_drop_ins.libunwind}) {
    unw_dyn_info_t& info = registrations.emplace_back();
    info.start_ip = reinterpret_cast<unw_word_t>(function);
    info.end_ip = info.start_ip + offset_of(generated_link_frames);
    info.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    info.u.rti = {.segbase = info.start_ip,
                  .table_len = 1,
                  .table_data = reinterpret_cast<unw_word_t>(table)};
    reinterpret_cast<decltype(&_U_dyn_register)>(load_symbol(library, "_U_dyn_register"))(&info);
  }
}

void register_with_libgcc(char* function) {
  void* register_frame = load_symbol(usual_drop_ins.libunwind, "__register_frame");
  reinterpret_cast<void (*)(void*)>(register_frame)(function + offset_of(generated_link_frames));
}

void keep_secret(char* /*function*/) {}

template <void (*announce)(char* function)>
void through_generated_code() {
  const size_t size = offset_of(generated_link_end);
  void* memory = mmap(nullptr, function_count * size, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    std::perror("cannot map code");
    std::exit(1);
  }
  std::vector<Link> links(function_count);
  for (size_t index = 0; index < function_count; ++index) {
    char* function = static_cast<char*>(memory) + index * size;
    std::memcpy(function, generated_link, size);
    announce(function);
    links[index].call = reinterpret_cast<decltype(Link::call)>(function);
  }
  measure_on_this_stack(same_stack({links.data(), links.size()}));
}

}  // namespace

std::vector<Place> generated_code_places() {
  return {
      {"JIT code, _U_dyn_register", through_generated_code<register_with_libunwind>},
      {"JIT code, __register_frame", through_generated_code<register_with_libgcc>},
      {"JIT code, unregistered", through_generated_code<keep_secret>},
  };
}

#else

std::vector<Place> generated_code_places() { return {}; }

#endif
