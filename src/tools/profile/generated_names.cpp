#include "tools/profile/generated_names.hpp"

#include "process/live/live_process.hpp"
#include "tools/profile/frame_places.hpp"
#include "tools/profile/numbers.hpp"
#include "tools/profile/shared_file.hpp"
#include "unwind/jit/generated_code.hpp"

namespace unspool::tools {
namespace {

/// What is known of any more is read again.
constexpr size_t max_sources = 64;

}  // namespace

/// One process that has generated code.
struct GeneratedNames::Source {
  process::LiveProcess process;
  unwind::GeneratedCode generated{process};
  uint64_t round = 0;
  bool is_alive = false;
  ScopedArena arena;
  symbolize::PerfMap map;
};

GeneratedNames::GeneratedNames(Profile& profile, symbolize::Symbolizer& symbolizer,
                               uint64_t store_inode)
    : profile_(profile), symbolizer_(symbolizer), store_inode_(store_inode) {}

GeneratedNames::~GeneratedNames() = default;

GeneratedNames::Source& GeneratedNames::source_of(int process) {
  if (sources_.size() == max_sources && !sources_.contains(process)) sources_.clear();
  std::unique_ptr<Source>& source = sources_[process];
  if (!source) source = std::make_unique<Source>();
  if (std::exchange(source->round, round_) == round_) return *source;
  source->is_alive =
      has_mapped_store(process, store_inode_) && source->process.list_modules(process);
  if (source->is_alive) {
    source->generated.distrust();
    source->generated.find_sources();
  }
  return *source;
}

Result<symbolize::Symbol> GeneratedNames::find_in_map(Source& source,
                                                      const sampling::GeneratedRecord& code) {
  const Result<sys::File> file = source.is_alive ? symbolize::PerfMap::open(code.process)
                                                 : symbolize::PerfMap::open_left_by(code.process);
  UNSPOOL_CHECK(file);
  // An earlier process may have had the ID. File times can be a tick behind.
  if (struct stat status{};
      fstat(file->descriptor(), &status) != 0 ||
      static_cast<uint64_t>(status.st_mtime) + 1 < profile_.start / nanoseconds_per_second) {
    return Error{ErrorKind::mismatch, "the perf map file is older than the process"};
  }
  return source.map.find(*file, code.address, source.arena);
}

void GeneratedNames::look_up(sampling::RecordId record, const sampling::GeneratedRecord& code) {
  if (code.process <= 0 || places_.contains(record)) return;
  Source& source = source_of(code.process);
  std::vector<symbolize::Call> calls;
  sampling::GeneratedRecord::Code now{};
  if (source.is_alive &&
      source.process.memory().fetch(align_down(code.address, sizeof now), now) == sizeof now &&
      now == code.code) {
    source.generated.describe(code.address);
    const std::span<const process::Module> modules = source.generated.modules();
    if (const std::optional<size_t> index = index_of_module_at(modules, code.address)) {
      symbolizer_.calls_at(modules[*index], code.address,
                           [&](const symbolize::Call& call) { calls.push_back(call); });
    }
  }
  if (calls.empty() || calls.back().function.empty()) {
    const Result<symbolize::Symbol> symbol = find_in_map(source, code);
    if (!symbol) return;
    calls = {{.function = symbol->name, .linkage_name = symbol->name}};
  }
  places_[record] = place_of_generated(profile_, calls);
}

Profile::Number GeneratedNames::place_of(sampling::RecordId record,
                                         const sampling::GeneratedRecord& code) {
  // Some JITs write their map only as they end.
  look_up(record, code);
  const auto [place, is_unnamed] = places_.try_emplace(record);
  const symbolize::Call unnamed;
  if (!is_unnamed) return place->second;
  ++unnamed_count_;
  place->second = place_of_generated(profile_, {&unnamed, 1});
  return place->second;
}

}  // namespace unspool::tools
