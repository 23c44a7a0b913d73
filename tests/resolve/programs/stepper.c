/* usage: stepper STEPS PROGRAM... Runs a program until it stops itself, and then instruction by
 * instruction, to see which jumps have really led to each frame. Now and then it prints the pc and
 * the frames that it has seen begin, innermost first: a line for each, with its return address and
 * then each jump's address and target. The call counts as the first jump. At the end the program
 * dumps core. For x86-64. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { most_frames = 1024, most_jumps = 256, longest_instruction = 15, steps_between_samples = 97 };

static struct frame {
  unsigned long slot;
  unsigned long return_address;
  int count;
  unsigned long jumps[most_jumps][2];
} frames[most_frames];
static int depth;

static void note_jump(struct frame* frame, unsigned long from, unsigned long to) {
  for (int index = 0; index < frame->count; ++index) {
    if (frame->jumps[index][0] == from && frame->jumps[index][1] == to) return;
  }
  if (frame->count == most_jumps) return;
  frame->jumps[frame->count][0] = from;
  frame->jumps[frame->count++][1] = to;
}

static void note_step(pid_t child, const struct user_regs_struct* before,
                      const struct user_regs_struct* now) {
  while (depth > 0 && now->rsp > frames[depth - 1].slot) --depth;
  if (now->rsp == before->rsp - 8 && depth < most_frames) {
    const unsigned long pushed = (unsigned long)ptrace(PTRACE_PEEKDATA, child, now->rsp, NULL);
    if (pushed - before->rip - 1 < longest_instruction && pushed != now->rip) {
      frames[depth].slot = now->rsp;
      frames[depth].return_address = pushed;
      frames[depth++].count = 0;
    }
  }
  /* A jump may lead to the very next instruction, so any step counts that has an empty frame. */
  if (depth > 0 && now->rsp == frames[depth - 1].slot)
    note_jump(&frames[depth - 1], before->rip, now->rip);
}

static void print_sample(unsigned long pc) {
  printf("sample %lx\n", pc);
  for (int level = depth; level-- > 0;) {
    printf("%lx", frames[level].return_address);
    for (int index = 0; index < frames[level].count; ++index)
      printf(" %lx %lx", frames[level].jumps[index][0], frames[level].jumps[index][1]);
    puts(frames[level].count == most_jumps ? " 0 0" : "");
  }
}

int main(int argc, char** argv) {
  const pid_t child = argc > 2 ? fork() : -1;
  if (child == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) execv(argv[2], argv + 2);
  if (child <= 0) return 1;
  int status = 0;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
    ptrace(PTRACE_CONT, child, NULL, NULL);
  struct user_regs_struct before = {0};
  for (long step = atol(argv[1]); step > 0; --step) {
    struct user_regs_struct now;
    if (ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) != 0 || waitpid(child, &status, 0) != child ||
        ptrace(PTRACE_GETREGS, child, NULL, &now) != 0) {
      return 1;
    }
    note_step(child, &before, &now);
    if (step % steps_between_samples == 0) print_sample(now.rip);
    before = now;
  }
  ptrace(PTRACE_DETACH, child, NULL, (long)SIGABRT);
  return waitpid(child, &status, 0) != child;
}
