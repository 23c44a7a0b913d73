#include "tools/saved_report.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "report/json_names.hpp"
#include "tools/formatted.hpp"
#include "tools/hex.hpp"
#include "tools/json_tree.hpp"
#include "tools/problems.hpp"

namespace unspool::tools {

/// A JSON value that knows where it is. An absent or null member reads as empty, unless required.
class SavedReport::Field {
 public:
  explicit Field(const JsonTree& tree) : Field(tree, tree.root()) {}

  explicit operator bool() const { return absent_.empty(); }

  [[noreturn]] void reject(std::string_view problem) const {
    std::string path = tree_.path_of(node_) + absent_;
    if (path.starts_with('.')) path.erase(0, 1);
    throw InputError(formatted("{} {}", path.empty() ? "the report" : path, problem));
  }

  const Field& required() const {
    if (!*this) reject("is missing");
    return *this;
  }

  Field operator[](std::string_view key) const {
    const Node* member = is(Type::object, "an object") ? tree_.member(node_, key) : nullptr;
    if (member != nullptr && member->type != Type::null) return {tree_, *member};
    Field absent = *this;
    absent.absent_.append(1, '.').append(key);
    return absent;
  }

  void for_each(auto visit) const {
    if (!is(Type::array, "an array")) return;
    for (const Node* item = node_.first(); item != node_.next(); item = item->next())
      visit(Field(tree_, *item));
  }

  void for_each_member(auto visit) const {
    if (!is(Type::object, "an object")) return;
    for (const Node* member = node_.first(); member != node_.next(); member = member->next()) {
      if (member->type != Type::null) visit(tree_.view(member->key), Field(tree_, *member));
    }
  }

  std::string_view text() const {
    return is(Type::string, "a string") ? tree_.view(node_.text) : "";
  }

  bool flag() const { return is(Type::flag, "true or false") && node_.number != 0; }

  uint64_t count() const {
    return is(Type::count, "a whole number, not negative") ? node_.number : 0;
  }

  int integer() const {
    const bool is_negative = node_.type == Type::negative;
    if (!is(is_negative ? Type::negative : Type::count, "a whole number")) return 0;
    if (is_negative ? static_cast<int64_t>(node_.number) < INT_MIN : node_.number > INT_MAX)
      reject("is out of range");
    return static_cast<int>(node_.number);
  }

  uint64_t address() const {
    const std::string_view digits = required().text();
    const auto value = digits.starts_with("0x") ? parse_hex(digits.substr(2)) : std::nullopt;
    if (!value) reject("must be a 64-bit number such as \"0x1f\"");
    return *value;
  }

  std::vector<uint8_t> bytes() const {
    std::optional<std::vector<uint8_t>> parsed = parse_bytes(text());
    if (!parsed) reject("must be pairs of hexadecimal digits");
    return std::move(*parsed);
  }

  /// The index of the text among `names`.
  std::optional<size_t> choice(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find(names, text());
    return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
  }

 private:
  using Node = JsonTree::Node;
  using Type = JsonTree::Type;

  Field(const JsonTree& tree, const Node& node) : tree_(tree), node_(node) {}

  bool is(Type type, std::string_view in_words) const {
    if (*this && node_.type != type) reject(formatted("must be {}", in_words));
    return static_cast<bool>(*this);
  }

  const JsonTree& tree_;
  /// The value, or the nearest one that is there.
  const Node& node_;
  /// The way from that to an absent value, such as ".process.id".
  std::string absent_;
};

namespace {

void require_memory(bool has_sufficed) {
  if (!has_sufficed) throw std::bad_alloc();
}

template <class T>
std::span<const T> copy_of(const std::vector<T>& items, Arena& arena) {
  const Result<std::span<T>> copy = arena.copy(std::span(items));
  require_memory(static_cast<bool>(copy));
  return *copy;
}

/// A part of a text whose brackets and quotes are known to pair up.
struct Stretch {
  size_t start = std::string_view::npos;
  size_t end = 0;
};

/// Finds where the first value ends, and bounds its depth, before the parser allocates for it.
size_t length_of_value(std::string_view text, Stretch passed = {}) {
  size_t depth = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (index == passed.start) index = passed.end;
    const char letter = text[index];
    if (letter == '"') {
      for (++index; index < text.size() && text[index] != '"'; ++index) {
        if (text[index] == '\\') ++index;
      }
    } else if (letter == '{' || letter == '[') {
      if (++depth > SavedReport::max_nesting) {
        throw InputError(formatted("the report nests more than {} deep", SavedReport::max_nesting));
      }
    } else if ((letter == '}' || letter == ']') && depth-- <= 1) {
      return index + 1;
    }
  }
  if (depth != 0) throw InputError("the report is truncated");
  return text.size();
}

/// The threads after the one that crashed, if the report is as it was saved and they are many.
/// Parsing those would take most of the time.
Stretch many_other_threads(std::string_view text) {
  constexpr size_t fewest_bytes = 8192;
  const std::string_view line = first_chars(text, text.find('\n'));
  const size_t key = line.find(R"("threads":[{)");
  // Zeros are what a file has where a write was lost.
  if (line.size() < fewest_bytes || key == line.npos || line.find('\0') != line.npos) return {};
  const size_t list = line.find('[', key);
  const std::string_view first = text.substr(list + 1, length_of_value(text.substr(list + 1)));
  if (!contains(first, R"("cause":{)")) return {};
  const Stretch others{list + 1 + first.size(), list + length_of_value(text.substr(list)) - 1};
  return others.end >= others.start + fewest_bytes ? others : Stretch();
}

JsonTree take_value(std::string_view& text, Stretch left_out) {
  const std::string_view value = text.substr(0, length_of_value(text, left_out));
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n", value.size())));
  if (left_out.start >= value.size()) return JsonTree(value);
  return JsonTree(
      std::string(first_chars(value, left_out.start)).append(drop_chars(value, left_out.end)));
}

}  // namespace

SavedReport::SavedReport(std::string_view& text, Detail detail) : detail_(detail) {
  const JsonTree document =
      take_value(text, detail == Detail::outline ? many_other_threads(text) : Stretch());
  const Field root(document);
  if (root["format"].text() != report::format_name) throw InputError("not an unspool report");
  if (const uint64_t version = root["version"].required().count();
      version != report::format_version) {
    throw InputError(
        formatted("the report has format version {}, and this unspool reads version {}", version,
                  report::format_version));
  }
  report::Report& facts = builder_.facts();
  facts.architecture = arch::find_architecture(root["architecture"].text());
  facts.time = root["time"].count();
  // Milliseconds would otherwise pass for a date.
  constexpr uint64_t year_10000 = 253'402'300'800;
  if (facts.time >= year_10000) root["time"].reject("must be seconds since 1970");
  facts.process_id = root["process"]["id"].required().integer();
  facts.process_name = keep(root["process"]["name"]);
  std::vector<std::string_view> words;
  root["process"]["command_line"].for_each([&](const Field& word) { words.push_back(keep(word)); });
  facts.command_line = copy_of(words, builder_.arena());
  facts.annotations = read_annotations(root["annotations"]);
  std::vector<AddressRange> functions;
  root["functions"].for_each([&](const Field& function) {
    functions.push_back({function["start"].address(), function["end"].address()});
  });
  std::ranges::sort(functions, {}, &AddressRange::end);
  facts.functions = copy_of(functions, builder_.arena());
  facts.truncated = root["truncated"].flag();
  root["warnings"].for_each([&](const Field& warning) { builder_.warn(warning.text()); });
  root["threads"].required().for_each([&](const Field& thread) { read_thread(thread); });
  root["modules"].required().for_each([&](const Field& module) { read_module(module); });
  std::ranges::sort(modules_, {}, [](const process::Module& module) { return module.range.start; });
  facts.modules = modules_;
  report_ = &builder_.report();
}

void SavedReport::read_thread(const Field& field) {
  report::Thread thread{.id = field["id"].required().integer(),
                        .name = keep(field["name"]),
                        .problem = keep(field["problem"]),
                        .interpreted_beyond = read_interpreted(field["interpreted"]),
                        .interpreter_lock = keep(field["interpreter_lock"]),
                        .annotations = read_annotations(field["annotations"])};
  if (const Field cause = field["cause"])
    require_memory(builder_.set_cause(thread, read_cause(cause)) != nullptr);
  const arch::Architecture* architecture = builder_.facts().architecture;
  if (const Field registers = field["registers"];
      registers && architecture != nullptr && detail_ == Detail::whole) {
    thread.registers.emplace();
    for (size_t index = 0; index < architecture->register_count; ++index) {
      (*thread.registers)[index] = registers[architecture->register_names[index]].address();
    }
  }
  read_frames(field["frames"].required(), thread);
  report::Thread thrower;
  read_frames(field["throw_site"], thrower);
  thread.throw_site = thrower.trace;
  if (const Field stack = field["stack"]; stack && detail_ == Detail::whole)
    read_stack(stack, thread);
  if (const Field wait = field["wait"]) thread.wait = read_wait(wait);
  if (const std::optional<size_t> stop = field["stop"].choice(report::stop_names)) {
    thread.stop = static_cast<unwind::StopReason>(*stop);
  } else if (thread.problem.empty()) {
    // A reason from a later release.
    thread.problem = keep(field["stop"]);
  }
  require_memory(builder_.add_thread(thread));
}

report::Annotations SavedReport::read_annotations(const Field& field) {
  std::vector<report::Annotation> annotations;
  field.for_each_member([&](std::string_view key, const Field& value) {
    annotations.push_back({builder_.keep(key), keep(value)});
  });
  return copy_of(annotations, builder_.arena());
}

void SavedReport::make_room(uint64_t turn, uint64_t times) {
  if (times > (max_frames - frame_count_) / turn)
    throw InputError(formatted("the report has more than {} frames", max_frames));
  frame_count_ += turn * times;
}

template <class Frame>
bool SavedReport::read_repeat(const Field& item, std::vector<Frame>& frames) {
  const Field repeat = item["repeat"];
  if (!repeat) return false;
  const uint64_t turn = repeat.count();
  const uint64_t times = item["times"].required().count();
  if (turn == 0 || turn > frames.size()) repeat.reject("must count frames that precede it");
  make_room(turn, times);
  const uint64_t kept = detail_ == Detail::whole ? times : std::min(times, outline_repeats);
  for (uint64_t added = 0; added < turn * kept; ++added)
    frames.push_back(frames[frames.size() - turn]);
  return true;
}

void SavedReport::read_frames(const Field& field, report::Thread& thread) {
  std::vector<unwind::TraceEntry> trace;
  field.for_each([&](const Field& frame) {
    if (const Field omitted = frame["omitted"]) {
      if (thread.gap.count != 0) omitted.reject("is the second in its thread");
      thread.gap = {trace.size(), omitted.count()};
    } else if (!read_repeat(frame, trace)) {
      make_room(1, 1);
      unwind::FrameAddress address = unwind::FrameAddress::after_call(frame["address"].address());
      if (frame["exact"].flag()) address.kind = unwind::AddressKind::interrupted;
      if (frame["uncalled"].flag()) address.kind = unwind::AddressKind::uncalled;
      trace.push_back({address, frame["guessed"].flag(), read_interpreted(frame["interpreted"])});
    }
  });
  require_memory(static_cast<bool>(builder_.set_trace(thread, trace)));
}

void SavedReport::read_stack(const Field& field, report::Thread& thread) {
  constexpr size_t most_copies = 4096;
  constexpr size_t most_changes = 65536;
  Arena& arena = builder_.arena();
  std::vector<unwind::RegisterChange> changes;
  field["registers"].for_each([&](const Field& item) {
    const Field frame = item["frame"].required();
    if (frame.count() >= thread.trace.size() ||
        (!changes.empty() && frame.count() < changes.back().frame))
      frame.reject("must count a frame of the thread, in order");
    const Field number = item["number"];
    if (number.count() >= unwind::RegisterChange::every_column) number.reject("is out of range");
    if (changes.size() == most_changes) item.reject("is one too many");
    const bool is_known = number && item["value"];
    changes.push_back(
        {static_cast<uint32_t>(frame.count()),
         number ? static_cast<uint8_t>(number.count()) : unwind::RegisterChange::every_column,
         is_known, is_known ? item["value"].address() : 0});
  });
  std::vector<resolve::KeptBytes> copies;
  field["memory"].for_each([&](const Field& item) {
    if (copies.size() == most_copies) item.reject("is one too many");
    copies.push_back({item["start"].address(), copy_of(item["bytes"].bytes(), arena)});
  });
  thread.frame_registers = {copy_of(changes, arena)};
  thread.stack_copies = copy_of(copies, arena);
  builder_.save_stacks();
}

const report::Wait* SavedReport::read_wait(const Field& field) {
  using report::Wait;
  Wait wait{
      .kind = Wait::Kind(field["kind"].choice(report::wait_names).value_or(0)),
      .call = keep(field["call"]),
      .target = keep(field["target"]),
      .stack_of = field["stack_of"].integer(),
      .owner = field["owner"].integer(),
      .owner_state = Wait::Owner(field["owner_state"].choice(report::owner_names).value_or(0)),
      .is_endless = field["endless"].flag()};
  if (const Field descriptor = field["descriptor"]) wait.descriptor = descriptor.integer();
  if (const Field address = field["address"]) wait.address = address.address();
  const Wait* kept = builder_.arena().create<Wait>(wait);
  require_memory(kept != nullptr);
  return kept;
}

uint32_t SavedReport::read_interpreted(const Field& field) {
  process::InterpretedCalls& kept = builder_.interpreted_calls();
  std::vector<const process::InterpretedCall*> run;
  field.for_each([&](const Field& call) {
    if (read_repeat(call, run)) return;
    make_room(1, 1);
    const Field line = call["line"];
    if (line.count() > UINT32_MAX) line.reject("is out of range");
    run.push_back(kept.keep({call["language"].text(), call["function"].text(), call["file"].text(),
                             static_cast<uint32_t>(line.count())}));
    require_memory(run.back() != nullptr);
  });
  const uint32_t number = kept.keep(run);
  require_memory(number != 0 || run.empty());
  return number;
}

report::Cause SavedReport::read_cause(const Field& field) {
  report::Cause cause{
      .signal = field["signal"].required().integer(),
      .code = field["code"].required().integer(),
      .access = arch::FaultAccess(field["access"].choice(report::access_names).value_or(0)),
      .stack_overflow = field["stack_overflow"].flag(),
      .sender_name = keep(field["sender_name"]),
      .exception_type = keep(field["exception_type"]),
      .exception_what = keep(field["exception_what"]),
      .abort_message = keep(field["abort_message"])};
  if (const Field address = field["address"]) cause.address = address.address();
  if (const Field pointer = field["wild_pointer"])
    cause.wild_pointer = {pointer.address(), keep(field["wild_pointer_register"])};
  if (const Field call = field["system_call"]) cause.system_call = call.integer();
  if (const Field sender = field["sender"]) cause.sender = sender.integer();
  return cause;
}

void SavedReport::read_module(const Field& field) {
  images_.push_back(field["image"].bytes());
  modules_.push_back({.range = {field["start"].address(), field["end"].address()},
                      .bias = field["bias"].address(),
                      .path = keep(field["path"]),
                      .build_id = elf::BuildId(field["build_id"].bytes()),
                      .image = images_.back(),
                      .function = keep(field["function"])});
  const Result<elf::Image> image = elf::Image::parse(images_.back());
  // Another build would give wrong names.
  if (image && image->build_id() != modules_.back().build_id) modules_.back().image = {};
}

std::string_view SavedReport::keep(const Field& field) { return builder_.keep(field.text()); }

}  // namespace unspool::tools
