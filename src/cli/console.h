// Where a command's words go: progress to stderr, and its findings to stdout or a file.
#pragma once

#include <functional>
#include <thread>

#include "base/progress.h"
#include "os/environment.h"
#include "report/style.h"

namespace runoff::cli {

// On a terminal, one line that is redrawn. In a log, a line now and then.
class ConsoleProgress : public Progress {
 public:
  ConsoleProgress();
  ~ConsoleProgress() override;
  ConsoleProgress(const ConsoleProgress&) = delete;
  ConsoleProgress& operator=(const ConsoleProgress&) = delete;

  void step(const std::string& what, std::optional<double> left_s) override;
  void tick() override;
  void note(const std::string& line) override;
  // Removes the line, before anything else is printed.
  void clear();

 private:
  // Ticks from other threads are passed over.
  std::thread::id owner_ = std::this_thread::get_id();
  os::Terminal terminal_;
  double start_s_;
  double shown_s_;
  std::string what_;
  std::optional<double> end_s_;
  bool drawn_ = false;
};

// Throws SystemError if it cannot all be written.
void print(std::FILE* stream, const std::string& words);
Style style_of(std::FILE* stream);

// The value of --json: nothing, a file, or `-` for stdout.
struct JsonTarget {
  std::string name;

  // Before the work starts, so that none is lost to a bad path.
  // It may not be among the `others` that the command reads or writes.
  void require_writable(const std::vector<std::string>& others = {}) const;
  // Prints the findings for people and writes the document. If that takes stdout, people read
  // stderr.
  void publish(const std::function<std::string(const Style&)>& render,
               const std::function<std::string()>& document) const;
};

}  // namespace runoff::cli
