// symbolize_addresses FILE COUNT: prints random addresses inside functions, the same every time.

#include <cinttypes>
#include <cstdio>
#include <random>
#include <string>

#include "symbolize/binary.hpp"
#include "symbolize/symbolizer.hpp"

using namespace unspool;

int main(int count, char** arguments) {
  if (count != 3) return 2;
  symbolize::Symbolizer symbolizer;
  const auto opened = symbolizer.open(arguments[1]);
  if (!opened) {
    std::fprintf(stderr, "%s: %s\n", arguments[1], opened.error().message);
    return 1;
  }
  symbolize::Binary& binary = **opened;
  const AddressRange code = binary.layout().code();
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (unsigned long left = std::stoul(arguments[2]); left > 0 && !code.empty();) {
    const FileAddress address = code.start + random() % code.size();
    if (!binary.symbol_at(address)) continue;
    std::printf("0x%" PRIx64 "\n", address);
    --left;
  }
}
