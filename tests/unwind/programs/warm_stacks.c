/* Warm walks make no system call on fibers and on alternate signal stacks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>

#include "fiber_route.h"

static struct fiber_route task = {.route.at_end = check_walks};

static void check_on_new_fiber(void) {
  give_new_stack(&task, 4 * granule);
  run_cold_then_warm(&task.route, start_on_fiber, &task);
}

static void small_frames(char** arguments) {
  (void)arguments;
  add_links(&task.route, plain_link, 40);
  check_on_new_fiber();
}

static void frames_that_skip_pages(char** arguments) {
  (void)arguments;
  for (int part = 0; part < 5; ++part) {
    add_links(&task.route, plain_link, 3);
    add_links(&task.route, multipage_link, 1);
    add_links(&task.route, wide_link, 2);
    add_links(&task.route, alloca_link, 2);
  }
  check_on_new_fiber();
}

static void huge_frames(char** arguments) {
  (void)arguments;
  for (int part = 0; part < 2; ++part) {
    add_links(&task.route, huge_link, 1);
    add_links(&task.route, plain_link, 3);
  }
  add_links(&task.route, huge_alloca_link, 1);
  check_on_new_fiber();
}

static void realigned_frames(char** arguments) {
  (void)arguments;
  for (int part = 0; part < 20; ++part) {
    add_links(&task.route, realigned_link, 1);
    add_links(&task.route, plain_link, 1);
  }
  run_cold_then_warm(&task.route, follow, &task.route);
  check_on_new_fiber();
}

static void start_at_each_depth(void* unused) {
  (void)unused;
  for (task.route.length = 1; task.route.length < max_links; ++task.route.length)
    start_on_fiber(&task);
}

static void changing_depths(char** arguments) {
  (void)arguments;
  add_links(&task.route, plain_link, max_links);
  give_new_stack(&task, 2 * granule);
  run_cold_then_warm(&task.route, start_at_each_depth, NULL);
}

/* Moves the frames until a page's edge has cut through each of them. */
static void every_alignment(char** arguments) {
  (void)arguments;
  add_links(&task.route, plain_link, 2);
  add_links(&task.route, realigned_link, 1);
  add_links(&task.route, alloca_link, 1);
  add_links(&task.route, plain_link, 10);
  for (size_t shift = 0; shift < 4096; shift += 16) {
    give_new_stack(&task, granule);
    task.size -= shift;
    run_cold_then_warm(&task.route, start_on_fiber, &task);
  }
}

static void many_fibers(char** arguments) {
  const size_t count = (size_t)atoi(arguments[0]);
  struct fiber_route* tasks = calloc(count, sizeof *tasks);
  for (size_t index = 0; index < count; ++index) {
    tasks[index].route.at_end = check_walks_at_each_turn;
    add_links(&tasks[index].route, wide_link, 2 + index % 2);
    give_new_stack(&tasks[index], granule);
    start_on_fiber(&tasks[index]);
  }
  for (int round = 0; round < 3; ++round) {
    for (size_t index = 0; index < count; ++index) {
      tasks[index].route.is_warm = round > 0;
      resume_fiber(&tasks[index].fiber);
    }
  }
  free(tasks);
}

static sem_t may_resume, has_resumed;

static void* resume_when_asked(void* unused) {
  while (sem_wait(&may_resume) == 0) {
    resume_fiber(&task.fiber);
    sem_post(&has_resumed);
  }
  return unused;
}

static void resume_on_both_threads(void* unused) {
  (void)unused;
  resume_fiber(&task.fiber);
  sem_post(&may_resume);
  CHECK(sem_wait(&has_resumed) == 0);
}

static void moving_fiber(char** arguments) {
  (void)arguments;
  pthread_t thread;
  sem_init(&may_resume, 0, 0);
  sem_init(&has_resumed, 0, 0);
  CHECK(pthread_create(&thread, NULL, resume_when_asked, NULL) == 0);
  task.route.at_end = check_walks_at_each_turn;
  add_links(&task.route, plain_link, 40);
  give_new_stack(&task, 2 * granule);
  start_on_fiber(&task);
  run_cold_then_warm(&task.route, resume_on_both_threads, NULL);
}

/* How the handler goes on with the route. */
static next_function after_signal;
/* How many APIs, from the first, also walk from the handler's context. */
static int context_apis;

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  stack_t alternate;
  CHECK(sigaltstack(NULL, &alternate) == 0 && (alternate.ss_flags & SS_ONSTACK) != 0);
  for (int api = 0; api < context_apis; ++api)
    check_context_walk(&task.route, task.route.depth, api, context);
  after_signal(&task.route);
  NO_TAIL_CALL();
}

static void raising_link(void* argument, next_function next) {
  (void)argument;
  after_signal = next;
  CHECK(raise(SIGALRM) == 0);
}

/* The signal is let in at one instruction only, so that each walk is like the last. */
static void timer_link(void* argument, next_function next) {
  (void)argument;
  sigset_t alarm_only, usual;
  after_signal = next;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm_only, &usual);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL) == 0);
  sigsuspend(&usual);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static void check_handlers(void (*run)(void*), void* argument) {
  const link_function interruptions[] = {raising_link, timer_link};
  use_alternate_stack(map_stack(2 * granule), 2 * granule);
  handle(SIGALRM, on_signal, SA_ONSTACK);
  task.route.has_long_links = 1;
  for (size_t index = 0; index < 2; ++index) {
    task.route.length = 0;
    add_links(&task.route, plain_link, 30);
    add_links(&task.route, interruptions[index], 1);
    add_links(&task.route, wide_link, 4);
    run_cold_then_warm(&task.route, run, argument);
  }
}

static void handler_above_thread(char** arguments) {
  (void)arguments;
  check_handlers(follow, &task.route);
}

static void handler_above_fiber(char** arguments) {
  (void)arguments;
  give_new_stack(&task, 2 * granule);
  check_handlers(start_on_fiber, &task);
}

static void handlers_context(char** arguments) {
  context_apis = 1;
  handler_above_thread(arguments);
  handler_above_fiber(arguments);
}

static void handlers_context_by_libunwind(char** arguments) {
  context_apis = context_api_count;
  handler_above_thread(arguments);
  handler_above_fiber(arguments);
}

/* Moves both stacks until a page's edge has cut through the signal's frame and the interrupted one.
 */
static void handler_at_every_alignment(char** arguments) {
  (void)arguments;
  context_apis = context_api_count;
  handle(SIGALRM, on_signal, SA_ONSTACK);
  task.route.has_long_links = 1;
  add_links(&task.route, plain_link, 10);
  add_links(&task.route, raising_link, 1);
  for (size_t shift = 0; shift < 4096; shift += 32) {
    use_alternate_stack(map_stack(2 * granule), 2 * granule - shift);
    give_new_stack(&task, granule);
    task.size -= shift;
    run_cold_then_warm(&task.route, start_on_fiber, &task);
  }
}

RUN_CASES(CASE(small_frames), CASE(frames_that_skip_pages), CASE(huge_frames),
          CASE(realigned_frames), CASE(changing_depths), CASE(every_alignment), CASE(many_fibers),
          CASE(moving_fiber), CASE(handler_above_thread), CASE(handler_above_fiber),
          CASE(handlers_context), CASE(handlers_context_by_libunwind),
          CASE(handler_at_every_alignment))
