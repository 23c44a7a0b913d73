#include "tools/profile/profile.hpp"

#include <algorithm>
#include <chrono>

#include "base/writer.hpp"

namespace unspool::tools {
namespace {

uint64_t nanoseconds_since_1970() {
  using namespace std::chrono;
  return static_cast<uint64_t>(nanoseconds(system_clock::now().time_since_epoch()).count());
}

}  // namespace

Profile::Number Profile::extend(Number parent, Number place) {
  const auto [known, is_new] = stack_numbers_.try_emplace(uint64_t{parent} << 32 | place,
                                                          static_cast<Number>(stacks_.size()));
  if (is_new) stacks_.push_back({parent, place, 0});
  return known->second;
}

Profile::Number Profile::label(std::string_view name, Origin origin) {
  const Number function = functions.add({as_name(printable(name)), "", "", origin});
  return places.add({{{function, 0}}});
}

Profile::Number Profile::root(std::string_view thread, bool is_complete) {
  const Number stack = extend(none, label(thread.empty() ? "[unnamed]" : thread, Origin::thread));
  return is_complete ? stack : extend(stack, label("[incomplete]", Origin::mark));
}

void Profile::count(Number stack, uint64_t samples) {
  stacks_[stack].samples += samples;
  samples_ += samples;
}

void Profile::begin() { start = nanoseconds_since_1970(); }

void Profile::end() { duration = std::max(nanoseconds_since_1970(), start) - start; }

Profile::Number Profile::add(const Mapping& mapping) {
  const auto [known, is_new] = mapping_numbers_.try_emplace({mapping.path, mapping.build_id},
                                                            static_cast<Number>(mappings_.size()));
  if (is_new) mappings_.push_back(mapping);
  return known->second;
}

std::string printable(std::string_view text) {
  FixedString<4096> buffer;
  buffer.printable(text);
  return std::string(buffer.view());
}

std::string shortened(std::string_view text, size_t size) {
  if (text.size() <= size) return std::string(text);
  size -= 2;
  // Not in the middle of a character.
  while (size != 0 && (text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)).append("..");
}

std::string as_name(std::string_view text) {
  std::string name(text);
  std::ranges::replace(name, ';', ':');
  return name;
}

}  // namespace unspool::tools
