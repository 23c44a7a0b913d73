#include "tools/triage/group.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "tools/logs/log_files.hpp"

namespace unspool::tools::triage {
namespace {

constexpr size_t longest_annotation = 256;

/// Reports do not mark it, but it lies below its libraries unless it was started through the
/// loader.
const process::Module* program_of(const report::Report& report) {
  const auto found = std::ranges::find_if(report.modules, [](const process::Module& module) {
    return !has_library_name(module.path) && !module.path.starts_with('[');
  });
  return found != report.modules.end() ? &*found : nullptr;
}

std::set<Build> builds_of(const report::Report& report, const Signature& signature) {
  std::set<Build> builds;
  if (const process::Module* program = program_of(report))
    builds.insert({std::string(base_name(program->path)), digits_of(program->build_id.bytes())});
  for (const NamedCall* call : signature.calls) {
    if (!call->build_id.empty()) builds.insert({call->module, call->build_id});
  }
  return builds;
}

/// A pair that both the process and the thread have counts once.
std::set<std::pair<std::string_view, std::string_view>> annotations_of(
    const report::Report& report) {
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  const report::Annotations of_thread =
      report.threads.empty() ? report::Annotations() : report.threads.front().annotations;
  for (const report::Annotations annotations : {report.annotations, of_thread}) {
    for (const report::Annotation& one : annotations) {
      pairs.emplace(first_chars(one.key, longest_annotation),
                    first_chars(one.value, longest_annotation));
    }
  }
  return pairs;
}

std::string cause_in_words(const report::Report& report, const Signature& signature) {
  if (report.cause() == nullptr) return signature.kind;
  FixedString<1024> words;
  report::print_cause(words, *report.cause());
  words.mark_if_cut();
  return std::string(words.view());
}

}  // namespace

void Group::add(const report::Report& report, const Signature& its_signature, Origin origin) {
  first_time = count == 0 ? origin.time : std::min(first_time, origin.time);
  last_time = std::max(last_time, origin.time);
  if (count++ == 0 || example < origin) {
    example = std::move(origin);
    kind = its_signature.kind;
    places = its_signature.places();
    basis = its_signature.basis;
    cause = cause_in_words(report, its_signature);
    calls.clear();
    for (const NamedCall* call : its_signature.calls) calls.push_back(*call);
  }
  for (const Build& build : builds_of(report, its_signature)) {
    if (uint64_t* seen = builds.at(build)) ++*seen;
  }
  for (const auto& [key, value] : annotations_of(report)) {
    Values* values = annotations.at(std::string(key));
    if (uint64_t* seen = values != nullptr ? values->at(std::string(value)) : nullptr) ++*seen;
  }
}

void Group::add(const Group& other) {
  count += other.count;
  first_time = std::min(first_time, other.first_time);
  last_time = std::max(last_time, other.last_time);
  const auto add_counts = [](auto& counts, const auto& more) { counts.merge(more, std::plus()); };
  add_counts(builds, other.builds);
  annotations.merge(other.annotations, [&](Values values, const Values& more) {
    add_counts(values, more);
    return values;
  });
}

}  // namespace unspool::tools::triage
