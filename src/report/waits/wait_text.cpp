#include "report/waits/wait_text.hpp"

#include <algorithm>

#include "report/json_names.hpp"

namespace unspool::report {

using Kind = Wait::Kind;

WaitText::WaitText(const Report& report, resolve::Resolver* resolver)
    : report_(report), names_(resolver != nullptr ? resolver->values() : nullptr) {
  const auto names_thread = [](const Thread& thread) {
    return thread.wait != nullptr && (thread.wait->owner != 0 || thread.wait->stack_of != 0);
  };
  if (std::ranges::none_of(report.threads, names_thread)) return;
  by_id_ = arena_.array<const Thread*>(report.threads.size()).value_or({});
  for (size_t index = 0; index < by_id_.size(); ++index) by_id_[index] = &report.threads[index];
  std::ranges::sort(by_id_, {}, &Thread::id);
}

const Thread* WaitText::find(int id) const {
  const auto found = std::ranges::lower_bound(by_id_, id, {}, &Thread::id);
  return found != by_id_.end() && (*found)->id == id ? *found : nullptr;
}

const Thread* WaitText::awaited_by(const Thread& thread) const {
  const Wait* wait = thread.wait;
  return wait != nullptr && wait->is_endless && wait->is_for_thread_or_lock() ? find(wait->owner)
                                                                              : nullptr;
}

void WaitText::for_each_deadlock(FunctionRef<void(const Thread&)> visit) {
  // Each thread waits for at most one, so a path that meets itself has found a new circle.
  const std::span<const Thread*> reached_from =
      arena_.array<const Thread*>(by_id_.size()).value_or({});
  const auto mark_of = [&](const Thread* thread) -> const Thread*& {
    return reached_from[static_cast<size_t>(thread - report_.threads.data())];
  };
  for (const Thread* start : by_id_.first(reached_from.size())) {
    if (mark_of(start) != nullptr) continue;
    const Thread* thread = start;
    for (; thread != nullptr && mark_of(thread) == nullptr; thread = awaited_by(*thread))
      mark_of(thread) = start;
    if (thread == nullptr || mark_of(thread) != start) continue;
    const Thread* lowest = thread;
    for (const Thread* next = awaited_by(*thread); next != thread; next = awaited_by(*next)) {
      if (next->id < lowest->id) lowest = next;
    }
    visit(*lowest);
  }
}

std::string_view WaitText::name_of_object(const Thread& thread) {
  if (names_ == nullptr || thread.wait->address == 0) return {};
  const Thread* holder = find(thread.wait->stack_of);
  return names_->name_of_lock(thread.wait->address, thread.stack(),
                              holder != nullptr ? holder->stack() : resolve::Stack());
}

void WaitText::print_object(Writer& out, const Thread& thread, std::string_view if_nameless) {
  const std::string_view name = name_of_object(thread);
  out.text(name.empty() ? if_nameless : name);
  // Several threads may have a local variable of one name.
  const bool is_local = !name.empty() && thread.wait->stack_of != 0;
  if (is_local) out.text(" at ");
  if (name.empty() || is_local) out.text("0x").hex(thread.wait->address);
}

void WaitText::print_wait(Writer& out, const Thread& thread) {
  const Wait& wait = *thread.wait;
  switch (wait.kind) {
    case Kind::call:
      out.text("in ").printable(wait.call);
      if (wait.address != 0) print_object(out.text(" on "), thread, "");
      if (wait.descriptor) out.text(" on descriptor ").signed_decimal(*wait.descriptor);
      if (!wait.target.empty()) out.text(" (").printable(wait.target).character(')');
      return;
    case Kind::condition:
      // Where in it the futex lies depends on the release of glibc.
      return print_object(out.text("waits on condition variable "), thread, "with its futex at ");
    case Kind::join:
      out.text("waits to join thread ").signed_decimal(wait.owner);
      return;
    case Kind::mutex:
      print_object(out.text("waits for "), thread, "mutex ");
      break;
    case Kind::read_lock:
    case Kind::write_lock:
      print_object(out.text("waits for "), thread, "rwlock ");
      out.text(wait.kind == Kind::read_lock ? " to read" : " to write");
      break;
  }
  if (wait.owner != 0) out.text(", held by ").signed_decimal(wait.owner);
  if (wait.owner_state == Wait::Owner::readers) out.text(", held by readers");
  if (wait.owner_state == Wait::Owner::ended) out.text(", which has ended");
  if (wait.owner_state == Wait::Owner::elsewhere) out.text(", which is not in this process");
}

void WaitText::print_wait(JsonObject& object, const Thread& thread) {
  const Wait& wait = *thread.wait;
  object.text("kind", wait_names[static_cast<size_t>(wait.kind)]);
  FixedString<8192> description;
  print_wait(description, thread);
  object.text("description", description.view());
  object.text("call", wait.call);
  if (wait.descriptor) object.key("descriptor").signed_decimal(*wait.descriptor);
  object.text("target", wait.target);
  if (wait.address != 0) object.address("address", wait.address);
  object.text("name", name_of_object(thread));
  if (wait.stack_of != 0) object.key("stack_of").signed_decimal(wait.stack_of);
  if (wait.owner != 0) object.key("owner").signed_decimal(wait.owner);
  if (wait.owner_state != Wait::Owner::unknown)
    object.text("owner_state", owner_names[static_cast<size_t>(wait.owner_state)]);
  object.flag("endless", wait.is_endless);
}

void WaitText::print_deadlock(Writer& out, const Thread& first) {
  out.text("thread ").signed_decimal(first.id).character(' ');
  const Thread* thread = &first;
  for (size_t shown = 0; shown < max_shown_threads; ++shown) {
    print_wait(out, *thread);
    thread = awaited_by(*thread);
    if (thread == &first) {
      out.text(shown == 0 ? " itself" : "");
      return;
    }
    out.text(", which ");
  }
  out.text("waits in turn, and so on back to ").signed_decimal(first.id);
}

void WaitText::print_deadlock(JsonObject& object, const Thread& first) {
  FixedString<16384> description;
  print_deadlock(description, first);
  object.text("description", description.view());
  JsonList threads(object.key("threads"));
  const Thread* thread = &first;
  do {
    threads.next().signed_decimal(thread->id);
    thread = awaited_by(*thread);
  } while (thread != &first);
}

}  // namespace unspool::report
