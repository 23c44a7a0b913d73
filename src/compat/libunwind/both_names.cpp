// The functions that have one name, which both libraries export. They keep no state of their own.

#include "compat/libunwind/address_space.hpp"
#include "compat/libunwind/register_numbers.hpp"
#include "unwind/jit/code_registry.hpp"

using namespace unspool;
using namespace unspool::libunwind;

namespace {

using RegisterName = std::array<char, 8>;

constexpr std::array<RegisterName, UNW_REG_LAST + 1> register_names = [] {
  std::array<RegisterName, UNW_REG_LAST + 1> names{};
  const auto set = [&](size_t reg, std::string_view name) {
    std::ranges::copy(name, names[reg].begin());
  };
  for (size_t reg = 0; reg < arch::host.register_count; ++reg) {
    set(reg, arch::host.register_names[reg]);
    for (char& letter : names[reg]) {
      if (!is_aarch64 && letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
    }
  }
  if (is_aarch64) {
    set(29, "fp");
    set(30, "lr");
    set(pstate_register, "pstate");
    for (int number = 0; number < vector_count; ++number) {
      const auto digit = [](int value) { return static_cast<char>('0' + value); };
      names[first_vector + number] =
          number < 10 ? RegisterName{'v', digit(number)}
                      : RegisterName{'v', digit(number / 10), digit(number % 10)};
    }
    set(fpsr_register, "fpsr");
    set(fpsr_register + 1, "fpcr");
  }
  return names;
}();

}  // namespace

void unw_flush_cache(unw_addr_space_t space, unw_word_t low, unw_word_t high) {
  // Local rules follow the loaded modules by themselves, but not a registration that is edited.
  if (space->is_local) return unwind::CodeRegistry::note_unknown_change();
  space->generation = ++shared().generations;
  space->rules.erase({low, low == 0 && high == 0 ? UINT64_MAX : high});
}

unw_accessors_t* unw_get_accessors(unw_addr_space_t space) { return &resolve(space).accessors; }

int unw_is_fpreg(unw_regnum_t reg) { return is_vector(reg) ? 1 : 0; }

const char* unw_regname(unw_regnum_t reg) {
  const bool is_named = reg >= 0 && reg <= UNW_REG_LAST && register_names[reg][0] != '\0';
  return is_named ? register_names[reg].data() : "???";
}

const char* unw_strerror(int error) {
  switch (error < 0 ? -int64_t{error} : error) {
    case UNW_ESUCCESS:
      return "no error";
    case UNW_EUNSPEC:
      return "unspecified error";
    case UNW_ENOMEM:
      return "out of memory";
    case UNW_EBADREG:
      return "bad register number";
    case UNW_EREADONLYREG:
      return "the register is read-only";
    case UNW_ESTOPUNWIND:
      return "stop unwinding";
    case UNW_EINVALIDIP:
      return "invalid IP";
    case UNW_EBADFRAME:
      return "bad frame";
    case UNW_EINVAL:
      return "unsupported operation or bad value";
    case UNW_EBADVERSION:
      return "the unwind information has an unknown version";
    case UNW_ENOINFO:
      return "no unwind info found";
    default:
      return "invalid error code";
  }
}
