#include "os/process.h"

#include <csignal>
#include <thread>

#include "base/testing.h"
#include "os/interrupt.h"

namespace runoff::os {
namespace {

// Only a failing test waits this long.
constexpr double patience_s = 60;

Command script(const std::string& code) {
  catch_interrupts();
  return {{"/bin/sh", "-c", code}};
}

// Waits for the kernel's letter for a process's state to be one of `states`. One that has gone is
// Z.
bool reaches_state(const std::string& pid, std::string_view states) {
  for (int wait_ms = 0; wait_ms < patience_s * 1e3; ++wait_ms) {
    const std::string facts = read_text_or_empty("/proc/" + pid + "/stat");
    if (contains(states, facts.empty() ? "Z" : facts.substr(facts.rfind(')') + 2, 1))) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

TEST(Process, LinesOfAnyLengthPassAndPrintingStaysApart) {
  Process process(script("echo noise; exec cat <&$RUNOFF_REQUEST_FD >&$RUNOFF_REPLY_FD"));
  const std::string long_line(1 << 20, 'x');
  process.send(long_line);
  process.send("short");
  EXPECT_TRUE(process.receive(patience_s) == long_line);
  EXPECT_EQ(process.receive(patience_s), "short");
  EXPECT_EQ(process.receive(0), std::nullopt);
  EXPECT_EQ(process.ending(), std::nullopt);
  EXPECT_EQ(process.output_tail(), "noise\n");
}

TEST(Process, ArgumentsAndVariablesArriveUnchanged) {
  Process process({{"/bin/sh", "-c", "echo \"$0|$HOME\" >&4; cat", "$(a) b;"}, {{"HOME", "c d"}}});
  EXPECT_EQ(process.receive(patience_s), "$(a) b;|c d");
  EXPECT_EQ(process.receive(patience_s), std::nullopt);
  EXPECT_EQ(process.ending(), "exited with status 0");
}

TEST(Process, ADeathIsNoticedThoughAGrandchildHoldsThePipes) {
  Process process(script("sleep 600 & echo last >&4; kill -ILL $$"));
  EXPECT_EQ(process.receive(patience_s), "last");
  process.send("nobody listens");
  EXPECT_EQ(process.receive(patience_s), std::nullopt);
  EXPECT_TRUE(contains(process.ending().value_or(""), "SIGILL"));
}

TEST(Process, OnlyTheEndOfAFloodIsKept) {
  Process process(script("head -c 3000000 /dev/zero; echo end >&2"));
  EXPECT_EQ(process.receive(patience_s), std::nullopt);
  EXPECT_LE(process.output_tail().size(), 8192);
  EXPECT_TRUE(process.output_tail().ends_with("end\n"));
}

TEST(Process, AnEndlessLineIsRefused) {
  Process process(script("cat /dev/zero >&4"));
  EXPECT_TRUE(fails_with<Error>("16 MiB", [&] { process.receive(patience_s); }));
}

TEST(Process, AMissingProgramIsUnavailable) {
  EXPECT_TRUE(
      fails_with<UnavailableError>("No such file", [] { Process({{"/no/such/program"}}); }));
}

TEST(Process, DescendantsAreSuspendedResumedAndKilledEvenInTheirOwnSession) {
  for (const char* starter : {"", "setsid"}) {
    std::string pid;
    {
      Process process(script(text("{} sh -c 'echo $$ >&4; exec sleep 600' & wait", starter)));
      pid = process.receive(patience_s).value();
      process.suspend();
      ASSERT_TRUE(reaches_state(pid, "T")) << starter;
      process.resume();
      ASSERT_TRUE(reaches_state(pid, "SR")) << starter;
    }
    EXPECT_TRUE(reaches_state(pid, "Z")) << starter;
  }
}

TEST(Process, PeakMemoryIsTheChildsOwn) {
  const Tensor ballast(DType::uint8, {100 << 20});
  Process small(script("echo >&4; read line <&3"));
  Process large(script("x=$(head -c 20000000 /dev/zero | tr '\\0' a); echo >&4; read line <&3"));
  ASSERT_TRUE(small.receive(patience_s) && large.receive(patience_s));
  EXPECT_LT(small.peak_memory_bytes(), 15e6);
  EXPECT_GT(large.peak_memory_bytes(), 20e6);
  EXPECT_EQ(small.loaded_code().at(0), std::filesystem::canonical("/bin/sh"));
}

TEST(Process, AnInterruptEndsTheWaitOnce) {
  Process process(script("read line <&3"));
  std::raise(SIGINT);
  EXPECT_THROW(process.receive(patience_s), Interrupted);
  EXPECT_EQ(process.receive(0), std::nullopt);
}

}  // namespace
}  // namespace runoff::os
