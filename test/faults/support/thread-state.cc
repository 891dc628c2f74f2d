// Keeps its only thread in one state, and aborts if an interruption changes anything that the thread can observe.
// It writes one byte when it starts, and one in response to each SIGRTMIN.
//   thread-state spin|read|nanosleep|sigsuspend|rseq
//   thread-state seccomp-allow|seccomp-kill    as "read", under a filter that kills for one protection value of mmap
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <iterator>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string_view>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" [[noreturn]] void check_registers();
extern "C" [[noreturn]] void spin_in_rseq_section(void* rseq_area);
asm(R"(
.text
check_registers:
  .set value, 1
  .irp name, rax, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    mov $value, %\name; .set value, value + 1
  .endr
  .irp offset, 8, 16, 64, 120, 128
    movq $\offset, -\offset(%rsp)
  .endr
  mov $1000, %ecx; stc
1: jnc 2f; loop 1b
  .set value, 1
  .irp name, rax, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    cmp $value, %\name; jne 2f; .set value, value + 1
  .endr
  .irp offset, 8, 16, 64, 120, 128
    cmpq $\offset, -\offset(%rsp); jne 2f
  .endr
  jmp check_registers
2: ud2

.long 0x53053053
spin_in_rseq_section: lea rseq_section(%rip), %rax
3: mov %rax, 8(%rdi)
4: jmp 4b
5:
.data; .balign 32
rseq_section: .quad 0, 3b, 5b - 3b, spin_in_rseq_section
.text
)");

// Looked up in the running glibc, whose version may be newer than the compiler's headers.
extern "C" [[gnu::weak]] const std::ptrdiff_t __rseq_offset;

static volatile std::sig_atomic_t signal_count;

static void require(bool condition) {
  if (!condition) std::abort();
}

static void respond() { require(write(STDOUT_FILENO, ".", 1) == 1); }

static void install_seccomp_filter(unsigned fatal_protection) {
  sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, fatal_protection),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fatal_protection, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  sock_fprog filter{std::size(program), program};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

[[noreturn]] static void wait_in_nanosleep() {
  for (;;) {
    int previous_count = signal_count;
    timespec duration{.tv_sec = 3600, .tv_nsec = 0};
    require(nanosleep(&duration, nullptr) == -1 && errno == EINTR && signal_count != previous_count);
  }
}

// It responds only after sigsuspend returns, so a restart in place of EINTR loses a response.
[[noreturn]] static void wait_in_sigsuspend() {
  sigset_t blocked, unblocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &blocked, &unblocked);
  std::signal(SIGRTMIN, [](int) { signal_count = signal_count + 1; });
  for (;;) {
    respond();
    int previous_count = signal_count;
    require(sigsuspend(&unblocked) == -1 && errno == EINTR && signal_count == previous_count + 1);
  }
}

int main(int, char** argv) {
  std::string_view mode = argv[1];
  if (mode == "sigsuspend") wait_in_sigsuspend();
  std::signal(SIGRTMIN, [](int) { signal_count = signal_count + 1, respond(); });
  if (mode == "seccomp-allow") install_seccomp_filter(PROT_EXEC | PROT_WRITE);
  if (mode == "seccomp-kill") install_seccomp_filter(PROT_EXEC);
  respond();
  if (mode == "spin") check_registers();
  if (mode == "rseq") spin_in_rseq_section(static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset);
  if (mode == "nanosleep") wait_in_nanosleep();
  char byte;
  return read(STDIN_FILENO, &byte, 1) == 0 ? 0 : 1;
}
