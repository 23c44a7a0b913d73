/* A thread for each call that a stop can disturb. Prints "ready", and then a line for each call
   that has failed or come back short.
   calls waits MICROSECONDS   each waits that long, again and again, in a frame that needs a stop
   calls blocked              large writes that nobody reads, in frames of a fixed size
   calls worker               io_uring's own thread waits in a splice
   calls verifier             the kernel checks a long BPF program, again and again
   calls pipe|socket|send MICROSECONDS
                              large writes to a reader, with that much computing between them
   With a third argument it ends once it is ready. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { cannot_set_up = 77 };

static long microseconds;
static volatile int sink;
static char block[1 << 20];

static int is(const char* one, const char* other) { return strcmp(one, other) == 0; }

static void start(const char* name, void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, (void*)name);
  pthread_setname_np(thread, name);
}

/* It has nothing to read, no room to write, and a timeout for both. */
static int stalled_socket(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const struct timeval timeout = {microseconds / 1000000, microseconds % 1000000};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  while (send(ends[0], block, 4096, MSG_DONTWAIT) > 0) continue;
  return ends[0];
}

struct Things {
  int socket, file, poller, empty_pipe[2], full_pipe[2];
  aio_context_t requests;
};

NOINLINE static long wait_in(const char* call, struct Things* with) {
  /* With alloca the frame is found through a register that /proc does not give. */
  void* room = alloca(256 + sink);
  struct iovec part = {room, 1};
  struct mmsghdr message = {{.msg_iov = &part, .msg_iovlen = 1}, 0};
  struct timespec timeout = {microseconds / 1000000, microseconds % 1000000 * 1000};
  const int socket = with->socket;
  sigset_t none;
  sigemptyset(&none);
  if (is(call, "splice in")) return splice(socket, NULL, with->empty_pipe[1], NULL, 1, 0);
  if (is(call, "splice out")) return splice(with->full_pipe[0], NULL, socket, NULL, 1, 0);
  if (is(call, "sendfile")) return sendfile(socket, with->file, &(off_t){0}, 1);
  if (is(call, "preadv2")) return preadv2(socket, &part, 1, -1, 0);
  if (is(call, "pwritev2")) return pwritev2(socket, &part, 1, -1, 0);
  if (is(call, "recvmmsg")) return recvmmsg(socket, &message, 1, 0, NULL);
  if (is(call, "read")) return read(socket, room, 1);
  if (is(call, "tee")) return tee(with->empty_pipe[0], with->full_pipe[1], 1, 0);
  if (is(call, "vmsplice")) return vmsplice(with->empty_pipe[0], &part, 1, 0);
  if (is(call, "epoll")) return epoll_wait(with->poller, room, 1, (int)(microseconds / 1000));
  if (is(call, "sigtimedwait")) return sigtimedwait(&none, NULL, &timeout);
  return syscall(SYS_io_getevents, with->requests, 1, 1, room, &timeout);
}

static void* keep_waiting(void* call) {
  struct Things things = {stalled_socket(), open("/proc/self/exe", O_RDONLY), epoll_create1(0)};
  if (pipe(things.empty_pipe) || pipe(things.full_pipe) || write(things.full_pipe[1], "", 1) != 1)
    abort();
  if (is(call, "aio") && syscall(SYS_io_setup, 1, &things.requests) != 0) return NULL;
  while (wait_in(call, &things) == 0 || errno == EAGAIN) continue;
  dprintf(STDOUT_FILENO, "%s: %s\n", (char*)call, strerror(errno));
  return NULL;
}

static int channel[2];

static void* drain(void* unused) {
  static char buffer[64 << 10];
  while (read(channel[0], buffer, sizeof buffer) > 0) continue;
  return unused;
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

NOINLINE static void compute(void) {
  for (const long end = now() + microseconds; now() < end;) continue;
}

NOINLINE static void* keep_writing(void* name) {
  volatile char locals[200];
  locals[0] = 0;
  while (locals[0] == 0) {
    const long count = is(name, "send") ? send(channel[1], block, sizeof block, 0)
                                        : write(channel[1], block, sizeof block);
    if (count != sizeof block) {
      dprintf(STDOUT_FILENO, "%s: short\n", (char*)name);
    }
    compute();
  }
  return NULL;
}

static void* splice_in_ring(void* unused) {
  struct io_uring_params shape = {0};
  const int ring = (int)syscall(SYS_io_uring_setup, 1, &shape);
  if (ring < 0 || pipe(channel) != 0) exit(cannot_set_up);
  const int access = PROT_READ | PROT_WRITE;
  char* queues = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* request = mmap(NULL, 64, access, MAP_SHARED, ring, IORING_OFF_SQES);
  *request = (struct io_uring_sqe){.opcode = IORING_OP_SPLICE,
                                   .fd = channel[1],
                                   .off = -1ULL,
                                   .splice_off_in = -1ULL,
                                   .len = 1,
                                   .splice_fd_in = stalled_socket()};
  *(volatile unsigned*)(queues + shape.sq_off.tail) = 1;
  syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
  const struct io_uring_cqe* answer = (struct io_uring_cqe*)(queues + shape.cq_off.cqes);
  dprintf(STDOUT_FILENO, "the request has ended with %d\n", answer->res);
  return unused;
}

static void* keep_verifying(void* unused) {
  enum { length = 100000 };
  static struct bpf_insn code[length];
  for (int index = 0; index < length; ++index) code[index].code = BPF_ALU64 | BPF_MOV | BPF_K;
  code[length - 1].code = BPF_JMP | BPF_EXIT;
  static union bpf_attr program;
  program.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  program.insn_cnt = length;
  program.insns = (size_t)code;
  program.license = (size_t)"";
  for (long loaded; (loaded = syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof program)) >= 0;) {
    close((int)loaded);
  }
  if (errno != EAGAIN) exit(cannot_set_up);
  dprintf(STDOUT_FILENO, "bpf: %s\n", strerror(errno));
  return unused;
}

int main(int argc, char** argv) {
  static const char* const calls[] = {"splice in", "splice out", "sendfile", "preadv2",
                                      "pwritev2",  "recvmmsg",   "read",     "tee",
                                      "vmsplice",  "epoll",      "aio",      "sigtimedwait"};
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const char* mode = argv[1];
  microseconds = argc > 2 ? atol(argv[2]) : 0;
  for (size_t index = 0; is(mode, "waits") && index < sizeof calls / sizeof *calls; ++index) {
    start(calls[index], keep_waiting);
  }
  if (is(mode, "worker")) start(mode, splice_in_ring);
  if (is(mode, "verifier")) start(mode, keep_verifying);
  const int is_to_socket = is(mode, "socket") || is(mode, "send");
  if (is(mode, "blocked") || is(mode, "pipe") || is_to_socket) {
    if (is_to_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, channel) : pipe(channel)) abort();
    if (!is(mode, "blocked")) start("reader", drain);
    start(mode, keep_writing);
  }
  usleep(100000);
  dprintf(STDOUT_FILENO, "ready\n");
  if (argc < 4) pause();
}
