// The system's part of os/ on Windows. With `child JOB`, this program is the tests' child.
#include <io.h>

#include <thread>

#include "base/testing.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/file_lock.h"
#include "os/interrupt.h"
#include "os/library.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/shared_memory.h"
#include "os/windows/win32.h"

namespace runoff::os {
namespace {

// Only a failing test waits this long.
constexpr double patience_s = 60;

Command child(std::vector<std::string> job) {
  job.insert(job.begin(), {own_executable().string(), "child"});
  return {job};
}

int be_child(const std::vector<std::string>& job) {
  ParentChannel channel =
      job[0] == "streams" ? ParentChannel::on_standard_streams() : ParentChannel();
  write_text(stdout, "noise\n");
  if (job[0] == "arguments") {
    for (const std::string& word : job) {
      channel.send(word);
    }
    const std::string line = variable("NAME") + "\r\n";
    return _write(reply_descriptor, line.data(), line.size()) > 0 ? 3 : 1;
  }
  if (job[0] == "crash") {
    write_text(stderr, std::string(100'000, 'x') + "end");
    channel.send("last");
    TerminateProcess(GetCurrentProcess(), STATUS_ILLEGAL_INSTRUCTION);
  }
  if (job[0] == "parent") {
    Process grandchild(child({"count", job[1]}));
    channel.send(grandchild.receive(patience_s).value_or(""));
    channel.receive();
  }
  if (job[0] == "count") {
    const Tensor ballast(DType::uint8, {100 << 20});
    WritableFile file(job[1]);
    channel.send(std::to_string(process_id()));
    for (int64_t count = 0;; ++count) {
      file.write_at(0, as_bytes(text("{:020}", count)));
    }
  }
  while (const auto line = channel.receive()) {
    channel.send(*line);
  }
  return 0;
}

TEST(Process, LinesOfAnyLengthPassAndPrintingStaysApart) {
  for (const bool on_streams : {false, true}) {
    Command command = child({on_streams ? "streams" : "echo"});
    command.talks_on_standard_streams = on_streams;
    Process process(command);
    const std::string long_line(1 << 20, 'x');
    process.send(long_line);
    process.send("short");
    EXPECT_TRUE(process.receive(patience_s) == long_line);
    EXPECT_EQ(process.receive(patience_s), "short");
    EXPECT_EQ(process.receive(0), std::nullopt);
    EXPECT_EQ(process.output_tail(), "noise\n");
  }
}

TEST(Process, AnyArgumentArrivesUnchanged) {
  Random random(1);
  const std::vector<std::string> pieces{"\\", "\"", " ", "a", "*", "%PATH%", "^&", "ü", "模", "\t"};
  std::vector<std::string> job{"arguments", "", "*.exe"};
  while (job.size() < 300) {
    std::string& word = job.emplace_back();
    for (int64_t count = random.between(1, 6); count > 0; --count) {
      word += pieces[random.between(0, std::ssize(pieces) - 1)];
    }
  }
  Command command = child(job);
  command.variables["name"] = "größe 1";
  Process process(command);
  for (const std::string& word : job) {
    ASSERT_EQ(process.receive(patience_s), word);
  }
  EXPECT_EQ(process.receive(patience_s), "größe 1");
  EXPECT_EQ(process.receive(patience_s), std::nullopt);
  EXPECT_EQ(process.ending(), "exited with status 3");
}

TEST(Process, ADeathIsNamedAndItsLastWordsAreKept) {
  Process process(child({"crash"}));
  EXPECT_EQ(process.receive(patience_s), "last");
  EXPECT_EQ(process.receive(patience_s), std::nullopt);
  process.send("nobody listens");
  EXPECT_EQ(process.ending(), "died of an instruction that this CPU lacks");
  EXPECT_TRUE(process.output_tail().ends_with("xend"));
  EXPECT_TRUE(fails_with<UnavailableError>("not an .exe", [] { Process({{"run.bat"}}); }));
  EXPECT_TRUE(fails_with<UnavailableError>("cannot start", [] { Process({{"absent.exe"}}); }));
}

TEST(Process, DescendantsAreMeasuredSuspendedResumedAndKilled) {
  const TemporaryFolder folder;
  const Path counter = folder.path() / "counter";
  const auto comes_to = [&](bool moving) {
    for (const double end_s = now_s() + patience_s; now_s() < end_s;) {
      const std::string before(as_text(MappedFile(counter).bytes()));
      sleep_precisely(200'000'000);
      if ((as_text(MappedFile(counter).bytes()) != before) == moving) {
        return true;
      }
    }
    return false;
  };
  std::optional<Process> process(child({"parent", counter.string()}));
  const int64_t id = parse_integer(process->receive(patience_s).value()).value();
  const Handle grandchild(OpenProcess(SYNCHRONIZE, FALSE, id));
  EXPECT_TRUE(comes_to(true));
  process->suspend();
  process->suspend();
  EXPECT_TRUE(comes_to(false));
  EXPECT_GT(process->peak_memory_bytes(), 100e6);
  EXPECT_GT(process->cpu_time_s(), 0);
  EXPECT_EQ(process->loaded_code(), std::vector{own_executable()});
  process->resume();
  EXPECT_TRUE(comes_to(true));
  process.reset();
  EXPECT_EQ(WaitForSingleObject(grandchild.get(), 0), WAIT_OBJECT_0);
}

class Files : public testing::Test {
 protected:
  TemporaryFolder folder_;
  Path file_ = folder_.path() / "größe 模型.json";
};

TEST_F(Files, TheOldFileStandsUntilTheCommitAndForWhoeverHasItMapped) {
  write_atomically(file_, "old");
  {
    const MappedFile mapping(file_);
    AtomicFile file(file_);
    file.write("newer");
    EXPECT_EQ(read_text_or_empty(file_), "old");
    file.commit();
    EXPECT_EQ(read_text_or_empty(file_), "newer");
    mapping.release(mapping.bytes());
    mapping.require_unchanged();
    EXPECT_EQ(as_text(mapping.bytes()), "old");
  }
  EXPECT_EQ(list_folder(folder_.path()), std::vector{file_});
}

TEST_F(Files, WhatCannotBeWrittenIsRefusedBeforeTheWork) {
  write_atomically(file_, "old");
  const Handle held(CreateFileW(file_.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr,
                                OPEN_EXISTING, 0, nullptr));
  EXPECT_TRUE(fails_with("close the program", [&] { require_writable(file_); }));
  for (const Path& bad :
       {folder_.path(), folder_.path() / "missing" / "x", folder_.path() / "a?"}) {
    EXPECT_TRUE(fails_with("cannot write", [&] { require_writable(bad); })) << bad;
  }
  write_atomically("NUL", "gone");
  EXPECT_EQ(list_folder(folder_.path()), std::vector{file_});
}

TEST_F(Files, TwoNamesOfAFileResolveAlikeAndAShareKeepsItsServer) {
  write_atomically(folder_.path() / "Name", "");
  EXPECT_EQ(resolved(folder_.path() / "." / "NAME"), resolved(folder_.path() / "Name"));
  EXPECT_EQ(tidied(R"(\\server\share\a\..\b)").string(), R"(\\server\share\b)");
}

TEST_F(Files, MemoryIsSharedAndALockIsHeldOnce) {
  {
    const SharedMemory memory(file_, 4);
    const MappedFile view(file_);
    copy_bytes(as_bytes("abcd"), memory.bytes().data());
    EXPECT_EQ(as_text(view.bytes()), "abcd");
  }
  EXPECT_FALSE(is_file(file_));
  std::optional<FileLock> first(file_);
  const FileLock second(file_);
  EXPECT_TRUE(first->try_take());
  EXPECT_FALSE(second.try_take());
  first.reset();
  EXPECT_TRUE(second.try_take());
}

TEST_F(Files, ALibraryIsFoundWhateverItsVersionButNotAmongWindowsOwn) {
  write_atomically(folder_.path() / "thing_providers.dll", "");
  EXPECT_EQ(find_library_in(folder_.path(), "thing"), Path());
  write_atomically(folder_.path() / "Thing64_9.DLL", "not a library");
  const Path library = find_library_in(folder_.path(), "thing");
  EXPECT_TRUE(fails_with<UnavailableError>("Thing64_9.DLL", [&] { Library{library}; }));
  ASSERT_TRUE(contains(lower(variable("PATH")), "system32"));
  for (const Path& folder : system_library_folders()) {
    EXPECT_EQ(find_library_in(folder, "kernel32"), Path());
  }
}

TEST(Machine, ThreadsFollowTheAffinity) {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  EXPECT_EQ(describe_machine().logical_cpus, std::popcount(allowed));
  SetProcessAffinityMask(GetCurrentProcess(), std::bit_floor(allowed));
  EXPECT_EQ(describe_machine().logical_cpus, 1);
  SetProcessAffinityMask(GetCurrentProcess(), allowed);
}

}  // namespace
}  // namespace runoff::os

int main(int count, char** arguments) {
  const std::vector<std::string> words = runoff::os::start_program(count, arguments);
  if (words.size() > 2 && words[1] == "child") {
    return runoff::os::be_child({words.begin() + 2, words.end()});
  }
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
