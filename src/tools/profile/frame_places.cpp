#include "tools/profile/frame_places.hpp"

#include "base/text.hpp"
#include "report/code_owner.hpp"
#include "report/text/short_names.hpp"
#include "symbolize/binary.hpp"

namespace unspool::tools {
namespace {

using NameBuffer = FixedString<4096>;

/// Code without a name goes by its module's.
Profile::Line line_of(Profile& profile, const symbolize::Call& call, std::string_view module_path,
                      Origin origin, std::string_view suffix = {}) {
  NameBuffer name;
  if (!call.function.empty()) {
    report::print_short_name(name, call.function);
  } else if (module_path.starts_with('[')) {
    name.printable(module_path);
  } else {
    name.character('[').printable(module_path.empty() ? "unknown" : base_name(module_path));
    name.character(']');
  }
  name.text(suffix);
  return {profile.functions.add(
              {as_name(name.view()), printable(call.linkage_name), printable(call.file), origin}),
          call.line};
}

}  // namespace

Profile::Mapping mapping_of(const process::Module& module, uint64_t bias, bool is_program,
                            symbolize::Symbolizer& symbolizer) {
  FixedString<2 * elf::BuildId::max_size + 1> build_id;
  build_id.hex_bytes(module.build_id.bytes());
  AddressRange code{module.to_file(module.range.start), module.to_file(module.range.end)};
  uint64_t offset = 0;
  const Result<symbolize::Binary*> binary = symbolizer.binary_of(module);
  const elf::Image image = binary ? (*binary)->file().image : elf::Image();
  // pprof works out the bias from where the first executable segment is.
  for (size_t index = image.segment_count(); index-- > 0;) {
    const elf::Segment segment = image.segment(index);
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    code.start = align_down(segment.address, sys::min_page_size);
    offset = align_down(segment.offset, sys::min_page_size);
  }
  return {printable(module.path),
          std::string(build_id.view()),
          {code.start + bias, code.end + bias},
          offset,
          bias,
          is_program};
}

Profile::Number place_of(Profile& profile, const process::InterpretedCall& call) {
  // Many files have a `run` or a `<module>`.
  NameBuffer name;
  name.printable(call.function).text(" (").printable(base_name(call.file)).character(')');
  const Profile::Number function = profile.functions.add(
      {as_name(name.view()), printable(call.function), printable(call.file), Origin::interpreted});
  return profile.places.add({{{function, call.line}}});
}

Profile::Number place_of_generated(Profile& profile, std::span<const symbolize::Call> calls) {
  Profile::Place place;
  for (const symbolize::Call& call : calls)
    place.lines.push_back(line_of(profile, call, "", Origin::generated));
  return profile.places.add(place);
}

Profile::Number FramePlaces::native_place(const resolve::ResolvedFrame& frame) {
  const bool is_shared = frame.additions != nullptr && frame.additions->sharer_count != 0;
  const Address address = frame.entry.address.for_lookup();
  const auto [known, is_new] =
      known_.try_emplace({address, frame.calls.back().function.data(), is_shared});
  if (!is_new) return known->second;
  const process::Module* module = frame.module;
  if (module == nullptr) return known->second = place_of_generated(profile_, frame.calls);

  Profile::Place place;
  Origin origin = Origin::generated;
  if (!module->path.starts_with(process::generated_code_path)) {
    const auto [mapping, is_first] = mappings_.try_emplace(module);
    if (is_first) mapping->second = profile_.add(describe_(*module));
    place = {{}, mapping->second, module->to_file(address)};
    origin = profile_.mappings()[place.mapping].is_program ? Origin::program
             : report::is_system_library(module->path)     ? Origin::system_library
                                                           : Origin::library;
  }
  for (const symbolize::Call& call : frame.calls) {
    place.lines.push_back(line_of(profile_, call, module->path, origin,
                                  is_shared && !call.inlined ? " [shared code]" : ""));
  }
  return known->second = profile_.places.add(place);
}

void FramePlaces::append(const resolve::ResolvedFrame& frame,
                         std::vector<Profile::Number>& places) {
  for_each_call(frame, [&](const resolve::ShownCall& shown) {
    if (shown.kind == resolve::ShownCall::Kind::interpreted) {
      places.push_back(place_of(
          profile_, {shown.language, shown.call.function, shown.call.file, shown.call.line}));
    } else if (shown.depth == 0) {
      places.push_back(native_place(shown.frame));
    }
  });
}

}  // namespace unspool::tools
