// A program to put faults on. It keeps writing what it sees to /tmp/seen, so tests need not trust the agent.
//   subject price          calls its own functions from several threads, and forks on SIGUSR1
//   subject file PATH      reads and writes a file that it keeps open, and one beside it in /tmp
//   subject disk PATH      reads and writes a file past the page cache
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <thread>
#include <unistd.h>

#define CALLED __attribute__((noinline, noclone))

volatile long rate = 3;

namespace shop {
CALLED long price(long count, long a, long b, long c, long d, long e, double f) {
  return count * rate + a + b + c + d + e + (long)f;
}
CALLED long tax(int amount) { return amount * rate; }
CALLED long tax(long amount) { return amount * rate + 1; }
}

// Compilers differ, so the awkward beginnings are written out.
extern "C" long branches(long), calls_first(), loops(long), tiny(), lingers();
extern "C" CALLED long thrower() {
  if (rate > 0) throw 7L;
  return 0;
}
asm(R"(
.macro function name
  .text; .globl \name; .type \name, @function; \name: .cfi_startproc
.endm
.macro end name
  .cfi_endproc; .size \name, . - \name
.endm
function branches; endbr64; test %edi, %edi; jle 1f; mov $1, %eax; ret; 1: mov $2, %eax; ret; end branches
function calls_first; push %rax; .cfi_def_cfa_offset 16; call thrower; pop %rcx; ret; end calls_first
function loops; xor %eax, %eax; 1: inc %rax; dec %rdi; jnz 1b; ret; end loops
function tiny; xor %eax, %eax; ret; end tiny
function lingers; pause; pause; pause; mov $5, %eax; ret; end lingers
)");

static double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static void tell(const char* path, long value, double since, long other = 0) {
  long ms = now_ms() - since;
  std::string draft = std::string(path) + ".new";
  FILE* file = fopen(draft.c_str(), "w");
  fprintf(file, "{\"value\":%ld,\"ms\":%ld,\"other\":%ld}", value, ms, other);
  fclose(file);
  rename(draft.c_str(), path);
  usleep(10000);
}

// Any result but the right one, or the -1 that tests inject, ends the program.
static long checked(long value, long right) {
  if (value != right && value != -1) abort();
  return value;
}

static long price() {
  volatile long one = 1;
  return checked(shop::price(one * 7, one, one * 2, one * 3, one * 4, one * 5, one * 6.5), 42);
}

static void call_the_rest() {
  checked(branches(1), 1), checked(branches(0), 2);
  try { checked(calls_first(), -1); } catch (long thrown) { checked(thrown, 7); }
  for (int turn = 0; turn < 20000; turn++) checked(lingers(), 5);
}

static volatile sig_atomic_t forks;

int main(int, char** argv) {
  std::string mode = argv[1];
  if (mode == "price") {
    const char* seen = "/tmp/seen";
    signal(SIGUSR1, [](int) { forks = 1; });
    for (int n = 0; n < 2; n++) std::thread([] { for (;; usleep(2000)) price(), call_the_rest(); }).detach();
    for (;;) {
      if (forks && (forks = 0, fork() == 0)) seen = "/tmp/seen-by-child";
      double since = now_ms();
      long value = price();
      tell(seen, value, since, getppid());
    }
  }
  const size_t BLOCK_BYTES = 65536;
  void* block = aligned_alloc(4096, BLOCK_BYTES);
  int file = open(argv[2], O_RDWR | O_CREAT | (mode == "disk" ? O_DIRECT : 0), 0600);
  int other = open("/tmp/other", O_RDWR | O_CREAT, 0600);
  auto error_on = [=](int file, size_t size) { return pwrite(file, block, size, 0) < 0 || pread(file, block, size, 0) < 0 ? errno : 0; };
  for (;;) {
    long other_error = error_on(other, 1);
    double since = now_ms();
    long error = error_on(file, BLOCK_BYTES);
    tell("/tmp/seen", error, since, other_error);
  }
}
