#include "report/json_writer.hpp"
#include "tools/triage/print.hpp"
#include "tools/triage/wording.hpp"

namespace unspool::tools::triage {
namespace {

using report::JsonList;
using report::JsonObject;

void print_frames(Writer& out, const Group& group) {
  JsonList list(out);
  for (const NamedCall& call : group.calls) {
    JsonObject frame(list.next());
    frame.text("name", call.name);
    frame.text("function", call.function);
    frame.text("file", call.file);
    if (call.line != 0) frame.key("line").decimal(call.line);
    frame.text("language", call.language);
    frame.text("module", call.module);
    frame.text("build_id", call.build_id);
    if (call.language.empty()) frame.address("offset", call.offset);
  }
}

void print_builds(Writer& out, const Group& group) {
  JsonList list(out);
  for (const auto& [build, count] : Ranking<Build>(group.builds, SIZE_MAX).entries) {
    JsonObject item(list.next());
    item.text("module", build.module);
    item.text("build_id", build.build_id);
    item.key("count").decimal(count);
  }
}

void print_annotations(Writer& out, const Group& group) {
  JsonObject keys(out);
  for (const auto& [key, values] : group.annotations.entries) {
    const Ranking<std::string> ranking(values, most_shown_values);
    JsonObject annotation(keys.key(key));
    annotation.flag("more", ranking.has_more);
    JsonList list(annotation.key("values"));
    for (const auto& [value, count] : ranking.entries) {
      JsonObject item(list.next());
      item.key("value").json_string(value);
      item.key("count").decimal(count);
    }
  }
}

void print_group(Writer& out, const Group& group) {
  JsonObject object(out);
  object.text("signature", group.signature);
  object.key("count").decimal(group.count);
  object.text("kind", group.kind);
  object.text("cause", group.cause);
  print_frames(object.key("frames"), group);
  object.flag("by_offset", group.basis == Basis::offsets || group.basis == Basis::system_offsets);
  object.text("note", note_for(group.basis));
  object.key("first_time").decimal(group.first_time);
  object.key("last_time").decimal(group.last_time);
  print_builds(object.key("builds"), group);
  object.flag("more_builds", group.builds.has_more);
  print_annotations(object.key("annotations"), group);
  object.flag("more_annotations", group.annotations.has_more);
  object.text("example", group.example.file);
}

void print_findings(Writer& out, const Findings& findings) {
  JsonObject object(out);
  object.text("format", "unspool-triage");
  object.key("version").decimal(1);
  object.key("reports").decimal(findings.report_count);
  {
    JsonList groups(object.key("groups"));
    for (const Group& group : findings.groups) print_group(groups.next(), group);
  }
  JsonList list(object.key("skipped"));
  for (const Skipped& skipped : findings.skipped) {
    JsonObject item(list.next());
    item.text("file", skipped.file);
    item.text("problem", skipped.problem);
  }
}

}  // namespace

void print_json(Writer& out, const Findings& findings) {
  print_findings(out, findings);
  out.character('\n');
}

}  // namespace unspool::tools::triage
