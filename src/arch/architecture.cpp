#include "arch/architecture.hpp"

#include "arch/aarch64/description.hpp"
#include "arch/x86_64/description.hpp"

namespace unspool::arch {
namespace {

constexpr const Architecture* all[] = {&x86_64::description, &aarch64::description};

}  // namespace

const Architecture* find_architecture(uint16_t elf_machine) {
  for (const Architecture* candidate : all) {
    if (candidate->elf_machine == elf_machine) return candidate;
  }
  return nullptr;
}

const Architecture* find_architecture(std::string_view name) {
  for (const Architecture* candidate : all) {
    if (candidate->name == name) return candidate;
  }
  return nullptr;
}

}  // namespace unspool::arch
