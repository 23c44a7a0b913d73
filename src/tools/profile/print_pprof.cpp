#include "tools/problems.hpp"
#include "tools/profile/print.hpp"

#if defined(UNSPOOL_HAS_PROTOZERO) && UNSPOOL_HAS_DEFLATE

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <protozero/pbf_writer.hpp>

namespace unspool::tools {
namespace {

using protozero::pbf_writer;

// The numbers of the fields in pprof's profile.proto.
namespace in_profile {
constexpr uint32_t sample_type = 1, sample = 2, mapping = 3, location = 4, function = 5, string = 6,
                   start = 9, duration = 10, period_type = 11, period = 12, comment = 13;
}
namespace in_type {
constexpr uint32_t name = 1, unit = 2;
}
namespace in_sample {
constexpr uint32_t locations = 1, values = 2, label = 3;
}
namespace in_label {
constexpr uint32_t key = 1, text = 2;
}
namespace in_mapping {
constexpr uint32_t id = 1, start = 2, end = 3, offset = 4, path = 5, build_id = 6,
                   has_functions = 7, has_files = 8, has_lines = 9, has_inlined = 10;
}
namespace in_location {
constexpr uint32_t id = 1, mapping = 2, address = 3, line = 4;
}
namespace in_line {
constexpr uint32_t function = 1, number = 2;
}
namespace in_function {
constexpr uint32_t id = 1, name = 2, linkage_name = 3, file = 4;
}

/// Our numbers start at 0, and pprof's at 1. None becomes 0, as it should.
uint64_t id_of(Profile::Number number) { return static_cast<Profile::Number>(number + 1); }

class Encoder {
 public:
  explicit Encoder(const Profile& profile) : profile_(profile) { strings_.add(""); }

  std::string encode() {
    const std::string_view time = profile_.counts_cpu_time ? "cpu" : "wall";
    add_type(in_profile::sample_type, "samples", "count");
    add_type(in_profile::sample_type, time, "nanoseconds");
    add_type(in_profile::period_type, time, "nanoseconds");
    out_.add_uint64(in_profile::period, profile_.period);
    out_.add_uint64(in_profile::start, profile_.start);
    out_.add_uint64(in_profile::duration, profile_.duration);
    add_text(out_, in_profile::comment, profile_.title);
    const std::vector<std::string> summary = summary_of(profile_);
    for (const std::string& line : summary) add_text(out_, in_profile::comment, line);
    for (const Profile::Stack& stack : profile_.stacks()) {
      if (stack.samples != 0) add_sample(stack);
    }
    // pprof takes the first for the program.
    for (const bool programs : {true, false}) {
      for (Profile::Number number = 0; number < profile_.mappings().size(); ++number) {
        if (profile_.mappings()[number].is_program == programs) add_mapping(number);
      }
    }
    for (Profile::Number number = 0; number < profile_.places.size(); ++number) {
      if (!is_thread(number)) add_location(number);
    }
    for (Profile::Number number = 0; number < profile_.functions.size(); ++number)
      add_function(number);
    for (uint32_t number = 0; number < strings_.size(); ++number)
      out_.add_string(in_profile::string, strings_[number].data(), strings_[number].size());
    return std::move(bytes_);
  }

 private:
  const Profile::Function& function_at(Profile::Number place) const {
    return profile_.functions[profile_.places[place].lines.front().function];
  }
  bool is_thread(Profile::Number place) const {
    return function_at(place).origin == Origin::thread;
  }

  void add_text(pbf_writer& message, uint32_t field, std::string_view text) {
    message.add_uint64(field, strings_.add(text));
  }

  void add_type(uint32_t field, std::string_view name, std::string_view unit) {
    pbf_writer type(out_, field);
    add_text(type, in_type::name, name);
    add_text(type, in_type::unit, unit);
  }

  void add_sample(const Profile::Stack& stack) {
    pbf_writer sample(out_, in_profile::sample);
    std::vector<uint64_t> locations;
    for (const Profile::Stack* next = &stack;; next = &profile_.stacks()[next->parent]) {
      if (is_thread(next->place)) {
        pbf_writer label(sample, in_sample::label);
        add_text(label, in_label::key, "thread");
        add_text(label, in_label::text, function_at(next->place).name);
      } else {
        locations.push_back(id_of(next->place));
      }
      if (next->parent == Profile::none) break;
    }
    sample.add_packed_uint64(in_sample::locations, locations.begin(), locations.end());
    const uint64_t values[] = {stack.samples, stack.samples * profile_.period};
    sample.add_packed_uint64(in_sample::values, std::begin(values), std::end(values));
  }

  void add_mapping(Profile::Number number) {
    const Profile::Mapping& mapping = profile_.mappings()[number];
    pbf_writer message(out_, in_profile::mapping);
    message.add_uint64(in_mapping::id, id_of(number));
    message.add_uint64(in_mapping::start, mapping.range.start);
    message.add_uint64(in_mapping::end, mapping.range.end);
    message.add_uint64(in_mapping::offset, mapping.file_offset);
    add_text(message, in_mapping::path, mapping.path);
    add_text(message, in_mapping::build_id, mapping.build_id);
    // Otherwise pprof would name the frames anew, from whatever file has the path by then.
    for (const uint32_t field : {in_mapping::has_functions, in_mapping::has_files,
                                 in_mapping::has_lines, in_mapping::has_inlined})
      message.add_bool(field, true);
  }

  void add_location(Profile::Number number) {
    const Profile::Place& place = profile_.places[number];
    pbf_writer message(out_, in_profile::location);
    message.add_uint64(in_location::id, id_of(number));
    if (place.mapping != Profile::none) {
      message.add_uint64(in_location::mapping, id_of(place.mapping));
      message.add_uint64(in_location::address,
                         place.address + profile_.mappings()[place.mapping].bias);
    }
    for (const Profile::Line& line : place.lines) {
      pbf_writer inner(message, in_location::line);
      inner.add_uint64(in_line::function, id_of(line.function));
      inner.add_uint64(in_line::number, line.line);
    }
  }

  void add_function(Profile::Number number) {
    const Profile::Function& function = profile_.functions[number];
    pbf_writer message(out_, in_profile::function);
    message.add_uint64(in_function::id, id_of(number));
    add_text(message, in_function::name, function.name);
    add_text(message, in_function::linkage_name, function.linkage_name);
    add_text(message, in_function::file, function.file);
  }

  const Profile& profile_;
  std::string bytes_;
  pbf_writer out_{bytes_};
  Numbered<std::string_view> strings_;
};

}  // namespace

bool can_print_pprof() { return true; }

void print_pprof(Writer& out, const Profile& profile) {
  const std::string plain = Encoder(profile).encode();
  constexpr int level = 6;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), plain.size()), '\0');
  packed.resize(libdeflate_gzip_compress(compressor.get(), plain.data(), plain.size(),
                                         packed.data(), packed.size()));
  out.text(packed);
}

}  // namespace unspool::tools

#else

namespace unspool::tools {

bool can_print_pprof() { return false; }

void print_pprof(Writer& /*out*/, const Profile& /*profile*/) {
  throw InputError("this build lacks protozero or libdeflate");
}

}  // namespace unspool::tools

#endif
