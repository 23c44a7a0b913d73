// A job of a thread pool crashes, under many frames of the standard library. "hang" has it wait.

#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace shop {

class Pool {
 public:
  Pool() : worker_([this] { work(); }) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { worker_.detach(); }

  template <class Job, class... Arguments>
  auto submit(Job job, const Arguments&... arguments) {
    using Result = std::invoke_result_t<Job, Arguments...>;
    // NOLINTNEXTLINE(modernize-avoid-bind): it makes the longest names.
    auto task = std::make_shared<std::packaged_task<Result()>>(std::bind(job, arguments...));
    const std::scoped_lock lock(mutex_);
    jobs_.emplace_back([task] { (*task)(); });
    has_job_.notify_one();
    return task->get_future();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    has_job_.wait(lock, [this] { return !jobs_.empty(); });
    const std::function<void()> job = jobs_.front();
    lock.unlock();
    job();
  }

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::deque<std::function<void()>> jobs_;
  std::thread worker_;
};

using Orders = std::map<std::string, std::vector<std::map<std::string, std::string>>>;

std::vector<int>* volatile prices;

[[gnu::noinline]] size_t total(const Orders& orders, const std::string& mode) {
  if (mode == "throw") return std::vector<size_t>().at(orders.size());
  if (mode == "hang") {
    std::puts("ready");
    std::fflush(stdout);
    pause();
  }
  return orders.size() + prices->size();
}

}  // namespace shop

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  shop::Pool pool;
  const auto job = [&](const shop::Orders& orders) noexcept { return shop::total(orders, mode); };
  return static_cast<int>(pool.submit(job, shop::Orders()).get());
}
