#include "report/text/library_folds.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "report/code_owner.hpp"
#include "report/text/abridged_names.hpp"

namespace unspool::report {
namespace {

bool may_fold(const resolve::ShownCall& shown) {
  const unwind::TraceEntry& entry = shown.frame.entry;
  const resolve::Additions* additions = shown.additions();
  // A raw frame may yet be named, and hold the program's inlined calls. Shared code may be its own.
  const bool is_in_doubt = shown.call.file.empty() || entry.guessed ||
                           (additions != nullptr && additions->sharer_count != 0);
  const bool is_at_signal = shown.kind == resolve::ShownCall::Kind::on_stack && shown.depth == 0 &&
                            !entry.address.is_return_address();
  return !is_in_doubt && !is_at_signal && owner_of(shown) != CodeOwner::program;
}

/// Takes the first scope of a bare name, if it is one that a user would know.
std::string_view take_public_scope(std::string_view& name) {
  const std::string_view scope = first_chars(name, name.find("::"));
  const bool is_public = !scope.empty() && !scope.starts_with('_') &&
                         !scope.starts_with("operator") && scope == leading_word(scope);
  name = drop_chars(name, is_public ? scope.size() + 2 : name.size());
  return is_public ? scope : "";
}

}  // namespace

void LibraryFolds::plan(const resolve::ShownCall& shown) {
  const size_t index = planned_++;
  if (index == 0 || !may_fold(shown)) return plan_break();
  // The C library is folded only between two others, as under std::call_once.
  if (owner_of(shown) == CodeOwner::system_library) return;
  open_ = {open_.end == 0 ? index : open_.first, index + 1};
}

void LibraryFolds::plan_break() {
  if (const Fold fold = std::exchange(open_, {}); fold.end - fold.first > 1)
    static_cast<void>(folds_.push_back(fold));
}

bool LibraryFolds::take(const resolve::ShownCall& shown, bool is_wanted) {
  const size_t index = taken_++;
  if (next_fold_ == folds_.size() || index < folds_[next_fold_].first) return false;
  // It may have been named differently the first time, for lack of time or memory.
  const bool is_folded = may_fold(shown);
  if (is_folded && is_wanted) note(shown);
  if (!is_folded || taken_ == folds_[next_fold_].end) {
    print_line();
    ++next_fold_;
  }
  return is_folded;
}

void LibraryFolds::note(const resolve::ShownCall& shown) {
  ++line_.count;
  const CodeOwner owner = owner_of(shown);
  (owner == CodeOwner::system_header ? line_.has_system_headers : line_.has_standard_library) =
      true;
  if (owner == CodeOwner::system_library) return;
  line_.file.clear();
  line_.file.printable(base_name(shown.call.file));
  line_.member.clear();

  FixedString<160> name;
  print_bare_name(name, shown.call.function);
  std::string_view rest = name.view();
  const std::string_view space = take_public_scope(rest);
  const std::string_view type = take_public_scope(rest);
  if (type.empty()) return;
  put_first(first_chars(name.view(), space.size() + 2 + type.size()));
  line_.member.text(take_public_scope(rest));
}

void LibraryFolds::put_first(std::string_view subject) {
  if (subject.size() > Subject().text.size()) return;
  auto& subjects = line_.subjects;
  auto* place = std::ranges::find(subjects.begin(), subjects.end() - 1, subject, &Subject::view);
  std::rotate(subjects.begin(), place, place + 1);
  std::ranges::copy(subject, subjects.front().text.begin());
  subjects.front().size = subject.size();
}

void LibraryFolds::print_line() {
  const uint64_t count = std::exchange(line_.count, 0);
  if (count == 0) return;
  const bool is_standard = std::exchange(line_.has_standard_library, false);
  const bool has_headers = std::exchange(line_.has_system_headers, false);
  out_.text("      ... ").decimal(count).text(count == 1 ? " frame of " : " frames of ");
  out_.text(is_standard ? "the standard library" : "")
      .text(is_standard && has_headers ? " and " : "");
  out_.text(has_headers ? "system headers (" : " (");

  const auto subjects = std::exchange(line_.subjects, {});
  line_.file.mark_if_cut();
  out_.text(subjects.front().size != 0 ? subjects.front().view() : line_.file.view());
  if (!line_.member.view().empty() && line_.member.fits())
    out_.text("::").text(line_.member.view());
  for (const Subject& subject : std::span(subjects).subspan(1)) {
    if (subject.size != 0) out_.text(", ").text(subject.view());
  }
  out_.character(')').text(hint_.empty() ? "" : "; ").text(hint_).character('\n');
}

}  // namespace unspool::report
