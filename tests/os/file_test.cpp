#include "os/file.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/sha256.h"
#include "base/testing.h"
#include "os/interrupt.h"
#include "os/library.h"

namespace runoff::os {
namespace {

class Files : public testing::Test {
 protected:
  TemporaryFolder folder_;
  Path file_ = folder_.path() / "result.json";
};

// Makes writes fail part of the way, as a full disk does.
class SizeLimit {
 public:
  explicit SizeLimit(rlim_t bytes) {
    catch_interrupts();
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

TEST_F(Files, TheOldFileStandsUntilTheCommit) {
  write_atomically(file_, "old");
  AtomicFile file(file_);
  file.write("new");
  EXPECT_EQ(read_text_or_empty(file_), "old");
  file.commit();
  EXPECT_EQ(read_text_or_empty(file_), "new");
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  write_atomically(file_, "old");
  EXPECT_TRUE(fails_with<SystemError>("result.json", [&] {
    const SizeLimit limit(100);
    write_atomically(file_, std::string(1000, 'x'));
  }));
  EXPECT_EQ(read_text_or_empty(file_), "old");
  EXPECT_EQ(list_folder(folder_.path()), std::vector{file_});
}

TEST_F(Files, ReplacingKeepsLinksAndPermissions) {
  write_atomically(file_, "old");
  chmod(file_.c_str(), 0662);
  const Path link = folder_.path() / "link";
  std::filesystem::create_symlink(file_, link);
  write_atomically(link, "new");
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_EQ(read_text_or_empty(file_), "new");
  EXPECT_EQ(static_cast<int>(std::filesystem::status(file_).permissions()), 0662);
}

TEST_F(Files, AFileThatCannotBeWrittenIsRefusedBeforeTheWork) {
  for (const Path& bad : {folder_.path(), folder_.path() / "missing" / "file",
                          folder_.path() / std::string(300, 'n'), Path()}) {
    EXPECT_TRUE(fails_with("cannot write", [&] { require_writable(bad); })) << bad;
  }
  require_writable(file_);
  EXPECT_TRUE(list_folder(folder_.path()).empty());
}

TEST_F(Files, AMappingStaysReadableAfterRelease) {
  const std::string content = std::string(5 << 20, 'a') + "end";
  write_atomically(file_, content);
  const MappedFile mapping(file_);
  mapping.release(mapping.bytes().last(10));
  mapping.release(mapping.bytes());
  EXPECT_TRUE(as_text(mapping.bytes()) == content);
  EXPECT_EQ(file_sha256(file_), sha256(content));
}

TEST_F(Files, OnlyOrdinaryFilesAreRead) {
  EXPECT_TRUE(fails_with("No such file", [&] { MappedFile{file_}; }));
  EXPECT_TRUE(fails_with("a folder", [&] { MappedFile{folder_.path()}; }));
  EXPECT_TRUE(fails_with("cannot read", [&] { file_sha256(folder_.path()); }));
  ASSERT_EQ(mkfifo(file_.c_str(), 0600), 0);
  EXPECT_TRUE(fails_with("a pipe", [&] { MappedFile{file_}; }));
}

TEST_F(Files, ATemporaryFolderIsPrivateAndGoesWithItsContents) {
  {
    const TemporaryFolder inner(folder_.path());
    write_atomically(inner.path() / "file", "x");
    EXPECT_EQ(std::filesystem::status(inner.path()).permissions(),
              std::filesystem::perms::owner_all);
  }
  EXPECT_TRUE(list_folder(folder_.path()).empty());
  EXPECT_TRUE(fails_with<SystemError>("temporary folder", [&] { TemporaryFolder{file_}; }));
}

TEST_F(Files, ALibraryIsFoundWhateverItsVersion) {
  const Path library = folder_.path() / "libthing.so.1.26.0";
  write_atomically(folder_.path() / "libthing_providers.so", "");
  EXPECT_EQ(find_library_in(folder_.path(), "thing"), Path());
  write_atomically(library, "not a library");
  EXPECT_EQ(find_library_in(folder_.path(), "thing"), library);
  EXPECT_TRUE(fails_with<UnavailableError>("libthing.so", [&] { Library{library}; }));
}

}  // namespace
}  // namespace runoff::os
