#include <libunwind.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

#include <vector>

#include "samples.hpp"

// perf calls this too, though no header declares it.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

namespace {

using Trace = std::span<uint64_t, max_depth>;

template <class Visit>
void for_each_module(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* call) {
        (*static_cast<Visit*>(call))(*module);
        return 0;
      },
      &visit);
}

class Ours {
 public:
  Ours() {
    for_each_module([&](const dl_phdr_info& loaded) {
      unspool_module module{.path = *loaded.dlpi_name != '\0' ? loaded.dlpi_name : "/proc/self/exe",
                            .bias = loaded.dlpi_addr};
      if (loaded.dlpi_addr == getauxval(AT_SYSINFO_EHDR)) {
        const auto* header = reinterpret_cast<const Elf64_Ehdr*>(loaded.dlpi_addr);
        module.bytes = header;
        module.byte_count = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
      }
      module.size = sizeof module;
      unspool_unwinder_add_module(unwinder_, &module, nullptr);
    });
  }
  Ours(const Ours&) = delete;
  ~Ours() { unspool_unwinder_destroy(unwinder_); }

  size_t unwind(const Sample& taken, Trace trace) {
    const unspool_sample sample{sizeof sample, &taken.registers, taken.stack.data(),
                                taken.stack.size()};
    return unspool_unwind(unwinder_, &sample, trace.data(), nullptr, trace.size(), nullptr);
  }

 private:
  unspool_unwinder* unwinder_ = unspool_unwinder_create(nullptr, nullptr);
};

/// As perf uses libunwind, but with all the help that it can get: its largest cache, and tables
/// that are read straight from memory.
class Theirs {
 public:
  Theirs() {
    for_each_module([&](const dl_phdr_info& loaded) {
      unw_dyn_info_t table{.start_ip = UINT64_MAX, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
      for (const Elf64_Phdr& segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
        const uint64_t start = loaded.dlpi_addr + segment.p_vaddr;
        if (segment.p_type == PT_GNU_EH_FRAME)
          table.u.rti = {0, start, reinterpret_cast<const uint32_t*>(start)[2], start + 12};
        if (segment.p_type != PT_LOAD) continue;
        table.start_ip = std::min(table.start_ip, start);
        table.end_ip = std::max(table.end_ip, start + segment.p_memsz);
      }
      tables_.push_back(table);
    });
    unw_accessors_t accessors{
        find_proc_info, [](unw_addr_space_t, unw_proc_info_t*, void*) {},
        [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; }, access_mem,
        access_reg};
    space_ = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(space_, UNW_CACHE_GLOBAL);
    unw_set_cache_size(space_, size_t{1} << 15, 0);
  }
  Theirs(const Theirs&) = delete;
  ~Theirs() { unw_destroy_addr_space(space_); }

  size_t unwind(const Sample& sample, Trace trace) {
    sample_ = &sample;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, space_, this) != 0) return 0;
    size_t count = 0;
    do {
      unw_get_reg(&cursor, UNW_REG_IP, &trace[count++]);
    } while (count < trace.size() && unw_step(&cursor) > 0);
    return count;
  }

 private:
  unw_dyn_info_t* table_at(uint64_t address) {
    const auto found = std::ranges::find_if(tables_, [&](const unw_dyn_info_t& table) {
      return address >= table.start_ip && address < table.end_ip;
    });
    return found == tables_.end() ? nullptr : &*found;
  }

  static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info, int need,
                            void* self) {
    unw_dyn_info_t* table = static_cast<Theirs*>(self)->table_at(ip);
    return table == nullptr
               ? -UNW_ENOINFO
               : UNW_OBJ(dwarf_search_unwind_table)(space, ip, table, info, need, self);
  }

  static int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t* value, int, void* self) {
    Theirs& theirs = *static_cast<Theirs*>(self);
    const uint64_t offset = address - theirs.sample_->registers.sp;
    const bool is_on_stack = offset <= theirs.sample_->stack.size() - sizeof *value;
    if (!is_on_stack && theirs.table_at(address) == nullptr) return -UNW_EINVAL;
    std::memcpy(
        value,
        is_on_stack ? &theirs.sample_->stack[offset] : reinterpret_cast<const char*>(address),
        sizeof *value);
    return 0;
  }

  static int access_reg(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int, void* self) {
    const unspool_registers& registers = static_cast<Theirs*>(self)->sample_->registers;
    *value = (registers.others_known >> number & 1) != 0 ? registers.others[number] : registers.pc;
    return 0;
  }

  std::vector<unw_dyn_info_t> tables_;
  unw_addr_space_t space_;
  const Sample* sample_ = nullptr;
};

struct Pass {
  double nanoseconds;
  size_t frames;

  double per_frame() const { return nanoseconds / static_cast<double>(frames); }
};

Pass time_pass(auto& unwinder, std::span<const Sample> samples) {
  uint64_t trace[max_depth];
  size_t frames = 0;
  const auto start = std::chrono::steady_clock::now();
  for (const Sample& sample : samples) frames += unwinder.unwind(sample, trace);
  return {
      std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count(),
      frames};
}

size_t count_as_captured(auto& unwinder, std::span<const Sample> samples) {
  uint64_t trace[max_depth];
  return static_cast<size_t>(std::ranges::count_if(samples, [&](const Sample& sample) {
    return std::ranges::equal(std::span(trace, unwinder.unwind(sample, trace)), sample.captured);
  }));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

bool run_contest(std::span<const Sample> samples) {
  constexpr int rounds = 5;
  std::vector<double> first[2];
  std::vector<double> warm[2];
  for (int round = 0; round < rounds; ++round) {
    const auto measure = [&](auto&& unwinder, size_t who) {
      first[who].push_back(time_pass(unwinder, samples).nanoseconds / 1e6);
      warm[who].push_back(time_pass(unwinder, samples).per_frame());
    };
    measure(Theirs(), 0);
    measure(Ours(), 1);
  }
  Ours ours;
  Theirs theirs;
  const size_t right = count_as_captured(ours, samples);
  std::printf("| %zu | %.0f | %.1f | %.0fx | %.0f | %.1f | %.0fx | %zu |\n",
              time_pass(ours, samples).frames / samples.size(), median(warm[0]), median(warm[1]),
              median(warm[0]) / median(warm[1]), median(first[0]), median(first[1]),
              median(first[0]) / median(first[1]), count_as_captured(theirs, samples));
  if (right != samples.size())
    std::fprintf(stderr, "only %zu traces are as they were captured\n", right);
  return right == samples.size();
}
