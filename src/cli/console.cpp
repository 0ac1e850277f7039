#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "os/clock.h"

namespace runoff::cli {
namespace {

constexpr double redraw_s = 0.1;
constexpr double log_line_s = 10;
constexpr size_t narrowest_layout = 60;
constexpr size_t widest_layout = 120;

std::string clock_text(double time_s) {
  const auto seconds = std::llround(std::clamp(time_s, 0.0, 1e9));
  return seconds < 120 ? text("{} s", seconds) : text("{} min {} s", seconds / 60, seconds % 60);
}

// Progress is not worth failing for.
void show(const std::string& words) {
  os::write_text(stderr, words);
}

}  // namespace

ConsoleProgress::ConsoleProgress()
    : terminal_(os::terminal_of(stderr)), start_s_(os::now_s()), shown_s_(start_s_) {}

ConsoleProgress::~ConsoleProgress() {
  clear();
}

void ConsoleProgress::step(const std::string& what, std::optional<double> left_s) {
  what_ = what;
  end_s_ = left_s ? std::optional(os::now_s() + *left_s) : std::nullopt;
  tick();
}

void ConsoleProgress::tick() {
  const double now_s = os::now_s();
  if (std::this_thread::get_id() != owner_ || what_.empty() ||
      now_s - shown_s_ < (terminal_.interactive ? redraw_s : log_line_s)) {
    return;
  }
  shown_s_ = now_s;
  const std::string times =
      end_s_ && *end_s_ > now_s ? text(" (up to {} left)", clock_text(*end_s_ - now_s + 0.5)) : "";
  const std::string line = text("[{}] {}{}", clock_text(now_s - start_s_), what_, times);
  drawn_ = terminal_.interactive;
  show(drawn_ ? text("\r{}\x1b[K", one_line(line, std::max<size_t>(terminal_.columns, 8) - 4))
              : printable(line) + "\n");
}

void ConsoleProgress::note(const std::string& line) {
  clear();
  show(style_of(stderr).paragraph(line, Tone::faint, "note: "));
}

void ConsoleProgress::clear() {
  if (drawn_) {
    show("\r\x1b[K");
    drawn_ = false;
  }
}

void print(std::FILE* stream, const std::string& words) {
  if (!os::write_text(stream, words)) {
    throw SystemError("cannot write the output: {}", std::strerror(errno));
  }
}

Style style_of(std::FILE* stream) {
  const os::Terminal terminal = os::terminal_of(stream);
  return {terminal.colour, std::clamp(terminal.columns, narrowest_layout, widest_layout)};
}

void JsonTarget::require_writable(const std::vector<std::string>& others) const {
  if (name.empty() || name == "-") {
    return;
  }
  for (const std::string& other : others) {
    if (!other.empty() && os::resolved(other) == os::resolved(name)) {
      throw InputError(
          "--json would overwrite {}, which this command also uses; choose another name", name);
    }
  }
  os::require_writable(name);
}

void JsonTarget::publish(const std::function<std::string(const Style&)>& render,
                         const std::function<std::string()>& document) const {
  // Either may fail, as on a full disk or a closed pipe, and the other must still be tried.
  std::FILE* for_people = name == "-" ? stderr : stdout;
  std::exception_ptr failure;
  try {
    print(for_people, render(style_of(for_people)));
  } catch (const SystemError&) {
    failure = std::current_exception();
  }
  if (name == "-") {
    print(stdout, document());
  } else if (!name.empty()) {
    os::write_atomically(name, document());
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace runoff::cli
