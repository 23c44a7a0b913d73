// Prints the nanoseconds that naming an address takes once warm: in this program, and in a library
// from dlopen that has the same code.

#include <unspool/symbolizer.h>

#include <vector>

#include "../chain.hpp"
#include "../timing.hpp"
#include "../tracers.hpp"

namespace {

constexpr size_t address_count = 33;

double ns_per_address(const LinkSet& set) {
  const auto count_line = [](const unspool_frame* frame, void* lines) {
    *static_cast<size_t*>(lines) += frame->line != 0 ? 1 : 0;
    return 0;
  };
  size_t addresses = 0;
  size_t lines = 0;
  const double start = now_ns();
  double spent = 0;
  while (spent < 4e6) {
    for (size_t index = 0; index < address_count; ++index, ++addresses) {
      const auto address = reinterpret_cast<uintptr_t>(set.links[index].call) + 1;
      unspool_symbolize(address, UNSPOOL_RETURN_ADDRESS, count_line, &lines);
    }
    spent = now_ns() - start;
  }
  if (lines != addresses) {
    std::fprintf(stderr, "found %zu lines for %zu addresses\n", lines, addresses);
    std::exit(1);
  }
  return spent / static_cast<double>(addresses);
}

}  // namespace

int main() {
  const auto& plugin = *static_cast<const LinkSet*>(load_symbol(BENCH_PLUGIN, "plugin_links"));
  std::vector<double> in_program;
  std::vector<double> in_plugin;
  for (int round = 0; round < 51; ++round) {
    in_program.push_back(ns_per_address(even_links));
    in_plugin.push_back(ns_per_address(plugin));
  }
  std::printf("%.1f\t%.1f\n", median(in_program), median(in_plugin));
}
