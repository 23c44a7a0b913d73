#include "tools/profile/shortfalls.hpp"

#include <set>

#include "tools/formatted.hpp"
#include "tools/profile/numbers.hpp"
#include "tools/profile/shared_file.hpp"

namespace unspool::tools {
namespace {

using sampling::Obstacle;

constexpr size_t most_named_programs = 10;
/// Fewer say little about rates.
constexpr uint64_t enough_samples = 100;

void note_programs(const StoreReader& store, Profile& profile) {
  std::set<std::string> notes;
  for (const sampling::RecordId record : store.list()) {
    if (const auto note = store.read<sampling::NoteRecord>(record))
      notes.insert(explain(note->obstacle, note->tail));
  }
  auto end = notes.begin();
  std::advance(end, std::min(notes.size(), most_named_programs));
  profile.notes.insert(profile.notes.end(), notes.begin(), end);
  if (end != notes.end()) {
    profile.notes.push_back(counted(notes.size() - most_named_programs, "more program") +
                            " cannot be profiled");
  }
}

void note_frequency(const RunFacts& facts, uint64_t stacks, Profile& profile) {
  const double possible = 1 / in_seconds(profile.period);
  if (static_cast<double>(facts.wanted_frequency) > possible * 1.01) {
    profile.notes.push_back(
        formatted("{} Hz was asked for, but the kernel's tick limits it: {:.0f} Hz was reached",
                  facts.wanted_frequency, possible));
  }
  // Many signals are a little late.
  if (profile.samples() >= enough_samples && stacks < profile.samples() / 4 * 3) {
    profile.notes.push_back(formatted(
        "stacks were taken at only {:.0f} Hz, and each counts for the samples that were due: "
        "there is none during a system call or between the kernel's ticks, and fewer if they are "
        "slow to walk",
        possible * static_cast<double>(stacks) / static_cast<double>(profile.samples())));
  }
}

void note_survivors(const StoreReader& store, const RunFacts& facts, Profile& profile) {
  std::set<int> survivors;
  for (const int process : store.header().process_ids) {
    if (process > 0 && has_mapped_store(process, facts.store_inode)) survivors.insert(process);
  }
  if (survivors.empty()) return;
  profile.notes.push_back(formatted(
      "the profile ends here, but process {}{} still running; keep a server in the foreground, or "
      "wait for it",
      *survivors.begin(),
      survivors.size() == 1 ? " is" : " and " + counted(survivors.size() - 1, "other") + " are"));
}

void note_unsampled_time(const RunFacts& facts, uint64_t own_time, bool is_explained,
                         Profile& profile) {
  // Chance alone leaves a few periods over.
  const uint64_t sampled = profile.samples() * profile.period + own_time;
  if (facts.cpu_time < sampled + std::max(facts.cpu_time / 20, 10 * profile.period)) return;
  profile.notes.push_back(formatted(
      "{:.2f} s of {:.2f} s of CPU time is in no sample{}", in_seconds(facts.cpu_time - sampled),
      in_seconds(facts.cpu_time),
      is_explained
          ? ""
          : ". It has gone to starting and ending processes, or to threads that do without "
            "the C library, as Go's do; `unspool pid --on-cpu` can sample such threads"));
}

}  // namespace

std::string explain(Obstacle obstacle, std::string_view program) {
  std::string name = printable(program.empty() ? "a program" : program);
  const std::string from_outside =
      "sample it with `unspool pid --on-cpu --samples 1000 -o OUT PID`";
  const std::string cannot = name + " cannot be profiled: ";
  switch (obstacle) {
    case Obstacle::static_program:
      return cannot + "it is static, and loads no library. Start it, and " + from_outside;
    case Obstacle::privileged_program:
      return cannot +
             "it runs set-user-ID, set-group-ID or with capabilities. Start it, and as root " +
             from_outside;
    case Obstacle::foreign_program:
      return cannot + "it is a 32-bit program, or for another machine. Use perf";
    case Obstacle::cleared_environment:
      return cannot + "it was started without LD_PRELOAD or " + sampling::store_variable +
             ". Pass both on, or put `unspool profile` right before it";
    case Obstacle::out_of_reach:
      return cannot +
             "it has another user, root or namespace. Put `unspool profile` right before " +
             "it, or " + from_outside;
    case Obstacle::valgrind:
      return cannot + "it runs under Valgrind. Use `valgrind --tool=callgrind`";
    case Obstacle::unknown_interpreter:
      return name;
  }
  return cannot + "the reason is not known";
}

void add_shortfalls(const StoreReader& store, const RunFacts& facts, Profile& profile) {
  if (store.header().magic != sampling::StoreHeader::expected_magic) return;
  const auto& tallies = store.header().tallies;
  constexpr uint64_t most_believed = uint64_t{1} << 40;
  profile.lost = std::min(tallies.lost.load(), most_believed);
  if (profile.lost != 0)
    profile.count(profile.extend(Profile::none, profile.label("[lost]", Origin::mark)),
                  profile.lost);
  note_frequency(facts, tallies.stacks_taken, profile);
  if (const double share = percent(tallies.own_time, profile.samples() * profile.period);
      share >= 1 && profile.samples() >= enough_samples) {
    profile.notes.push_back(formatted("taking the stacks has added {:.1f}% to that time", share));
  }
  if (const uint64_t samples = tallies.shortened) {
    profile.notes.push_back(
        "the room for different stacks ran out, so only the innermost frame is kept of " +
        counted(samples, "sample") + "; a lower --frequency makes it last longer");
  }
  if (const uint64_t samples = tallies.without_interpreted_calls) {
    profile.notes.push_back("Python's frames were being changed, and are left out, in " +
                            counted(samples, "sample"));
  }
  note_survivors(store, facts, profile);
  const size_t other_notes = profile.notes.size();
  if (const uint64_t threads = tallies.threads_without_timer) {
    profile.notes.push_back(counted(threads, "thread") +
                            " could not be sampled: a sandbox or `ulimit -i` forbids a timer");
  }
  note_programs(store, profile);
  note_unsampled_time(facts, tallies.own_time, profile.notes.size() > other_notes, profile);
  // A child that has only just been forked is not yet among the survivors.
  if (profile.samples() == 0 && profile.notes.empty()) {
    profile.notes.emplace_back(
        "the program has ended too soon for a sample; if it has gone to the background, keep it in "
        "the foreground");
  }
}

}  // namespace unspool::tools
