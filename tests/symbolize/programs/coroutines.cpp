// A coroutine of each kind.
#include <coroutine>
#include <initializer_list>

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

// Stays a call at any level of optimization, and may throw.
void (*volatile touch)(int*);

namespace shop {

Task fetch_row(int* row) { co_return touch(row); }
static Task hidden(int* row) { co_return touch(row); }

template <class T>
Task generic(T* row, T /*unused*/) {
  co_return touch(row);
}

template <class T>
  requires(sizeof(T) > 1)
Task constrained(T* row) {
  co_return touch(row);
}

template <class T>
struct Table {
  Task scan(T* row) const { co_return touch(row); }
  Task operator()(T* row) { co_return touch(row); }
};

namespace {
Task unnamed(int* row) { co_return touch(row); }
}  // namespace

template <class Function>
[[gnu::always_inline]] inline void call(Function function, int* row) {
  function(row);
}

// gcc takes what is declared here to be local to a part of the coroutine.
Task outer(int* row) {
  struct Local {
    [[gnu::noinline]] static void visit(int* row, Local* /*unused*/) { touch(row); }
  };
  call([](int* row) { Local::visit(row, nullptr); }, row);
  co_return;
}

}  // namespace shop

#if defined(__clang__) || __GNUC__ >= 16  // An older gcc gives all of its parts one symbol.
extern "C" Task plain(int* row) { co_return touch(row); }
#endif

int main() {
  const auto lambda = [](int* row) -> Task { co_return touch(row); };
  const auto generic_lambda = [](auto* row) -> Task { co_return touch(row); };
  int row = 0;
  shop::Table<int> table;
  for (const Task task :
       {shop::fetch_row(&row), shop::hidden(&row), shop::generic(&row, 1), shop::constrained(&row),
        table.scan(&row), table(&row), shop::unnamed(&row), shop::outer(&row), lambda(&row),
        generic_lambda(&row)}) {
    task.handle.resume();
    task.handle.destroy();
  }
}
