#pragma once

#include <functional>
#include <tuple>

#include "resolve/resolver.hpp"
#include "symbolize/symbolizer.hpp"
#include "tools/profile/profile.hpp"

namespace unspool::tools {

/// A module's code, as loaded with this bias.
Profile::Mapping mapping_of(const process::Module& module, uint64_t bias, bool is_program,
                            symbolize::Symbolizer& symbolizer);

/// The place of a call in an interpreted language.
Profile::Number place_of(Profile& profile, const process::InterpretedCall& call);

/// The place of a frame in code that no file holds.
Profile::Number place_of_generated(Profile& profile, std::span<const symbolize::Call> calls);

/// Turns one resolver's frames into a profile's places. For one thread at a time.
class FramePlaces {
 public:
  using DescribeModule = std::function<Profile::Mapping(const process::Module&)>;

  FramePlaces(Profile& profile, DescribeModule describe)
      : profile_(profile), describe_(std::move(describe)) {}

  /// Appends, innermost first, the places of its interpreted calls, its own and those of its tail
  /// calls.
  void append(const resolve::ResolvedFrame& frame, std::vector<Profile::Number>& places);

 private:
  Profile::Number native_place(const resolve::ResolvedFrame& frame);

  Profile& profile_;
  DescribeModule describe_;
  std::unordered_map<const process::Module*, Profile::Number> mappings_;
  /// By the address, by where the resolver has the function's name, and by whether that is in
  /// doubt.
  std::map<std::tuple<Address, const char*, bool>, Profile::Number> known_;
};

}  // namespace unspool::tools
