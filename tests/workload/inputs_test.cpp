#include "workload/inputs.h"

#include "workload/files.h"
#include "workload/folders.h"
#include "workload/small_tokenizers.h"

namespace runoff {
namespace {

using namespace std::string_literals;

// A BMP of one black pixel.
const std::string one_pixel =
    "BM\x3a\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\1\0\0\0\1\0\x18\0"s + std::string(28, '\0');

class Folders : public UserFiles {
 protected:
  Folders() { graph_.inputs = {declare("x", "n,3,2,2")}; }

  std::string pictures(const Strings& names) const {
    for (const std::string& name : names) {
      write("in/" + name, one_pixel);
    }
    return path("in");
  }

  Workload labelled(std::string_view table) {
    request_.labels = write("in/truth.csv", table);
    return build({path("in")});
  }
};

TEST_F(Folders, PicturesComeInNaturalOrderAndClutterGetsOneNote) {
  for (const char* clutter : {".DS_Store", "._2.bmp", "Thumbs.db", "README.md", "labels.csv"}) {
    write("in/"s + clutter, "clutter");
  }
  const Workload workload = build({pictures({"10.bmp", "2.bmp", "B.BMP", "a", ".git/c.bmp"})});
  EXPECT_EQ(items_of(workload, &Item::name), (Strings{"2.bmp", "10.bmp", "a", "B.BMP"}));
  EXPECT_TRUE(noted(workload, "passing over ._2.bmp, .DS_Store, labels.csv and 2 other files"));
  write("in/broken.jpg", "nothing");
  EXPECT_TRUE(refuses({path("in")}, "broken.jpg"));
}

TEST_F(Folders, ClassFoldersLabelTheirPicturesAndLinksLeadNowhereTwice) {
  pictures({"cat/1.bmp", "dog/old/1.bmp"});
  write("elsewhere/2.bmp", one_pixel);
  std::filesystem::create_symlink("..", path("in/cat/loop"));
  std::filesystem::create_symlink("../..", path("in/cat/above"));
  std::filesystem::create_symlink("dog", path("in/alias"));
  std::filesystem::create_symlink("../elsewhere", path("in/fox"));
  std::filesystem::create_symlink(".", path("elsewhere/again"));
  const Workload workload = build({path("in")});
  EXPECT_EQ(items_of(workload, &Item::name), (Strings{"cat/1.bmp", "dog/old/1.bmp", "fox/2.bmp"}));
  EXPECT_EQ(items_of(workload, &Item::label), (Strings{"cat", "dog", "fox"}));
}

TEST(FolderLabels, PassOverSplitsAndWrappers) {
  EXPECT_EQ(folder_labels({"test/bus/1", "test/train/2"}), (Strings{"bus", "train"}));
  EXPECT_EQ(folder_labels({"set/train/cat/1", "set/val/dog/images/2"}), (Strings{"cat", "dog"}));
  EXPECT_EQ(folder_labels({"cat/1", "2"}), (Strings{"cat", ""}));
}

TEST_F(Folders, PicturesGoBesideArraysForAnotherInput) {
  const std::string folder = pictures({"a.bmp", "b.bmp"});
  const std::string array = save("x.npy", Tensor(DType::float32, {1, 3, 2, 2}));
  EXPECT_TRUE(refuses({folder, array}, "no input is left for the pictures"));
  graph_.inputs.push_back(declare("size", "n,2"));
  const Workload workload = build({save("size.npy", {4, 5}), folder});
  EXPECT_EQ(all_values(workload, 1), (Values{4, 5, 4, 5}));
  EXPECT_EQ(workload.corpus->content(), Content::pictures);
  EXPECT_EQ(workload.sample(1).prepared.framings.size(), 1);
}

TEST_F(Folders, APictureUnderAFolderIsKnownToBeRead) {
  pictures({"cat/a.bmp"});
  EXPECT_TRUE(is_picture_under(path("in/cat/a.bmp"), path("in")));
  EXPECT_FALSE(is_picture_under(write("out.bmp", one_pixel), path("in")));
  EXPECT_FALSE(is_picture_under(write("in/result.json", "{}"), path("in")));
}

TEST_F(Folders, LabelsFindTheirPicturesByAnyEndingOfThePath) {
  pictures({"p/0.bmp", "p/1.bmp", "q/1.bmp"});
  for (const char* table : {"q/1.bmp,0\n0.bmp,1\np/1.bmp,1\n", "label\n1\n1\n0\n", "1.0\n1.0\n0.0",
                            "file;kind\r\nin\\q\\1.bmp;0\r\n0;1\r\n./p/1;1\r\n",
                            "class,width,image\n0,1,q/1\n1,1,p/0\n1,1,p/1\n1,1,gone.bmp\n"}) {
    const Workload workload = labelled(table);
    EXPECT_EQ(items_of(workload, &Item::label), (Strings{"1", "1", "0"})) << table;
    EXPECT_EQ(workload.processing.task, Task::classify);
  }
  EXPECT_TRUE(noted(labelled("0.bmp,1"), "no label for 2 of 3 inputs, such as p/1.bmp"));
}

TEST_F(Folders, LabelsThatMightBeMismatchedAreRefused) {
  pictures({"p/0.bmp", "p/1.bmp", "q/1.bmp"});
  EXPECT_TRUE(fails_with("may be p/1.bmp or q/1.bmp", [&] { labelled("1.bmp,0"); }));
  EXPECT_TRUE(fails_with("line 2, column 2", [&] { labelled("0.bmp,0\np/0.bmp,1"); }));
  EXPECT_TRUE(fails_with("2 labels for 3 inputs", [&] { labelled("0\n1"); }));
  EXPECT_TRUE(fails_with("names none", [&] { labelled("file,label\na,0\nb,1\nc,0"); }));
  EXPECT_TRUE(fails_with("names none", [&] { labelled("a,0\nb,1\nc,0"); }));
  EXPECT_TRUE(fails_with("no labels", [&] { labelled("p/0.bmp,\np/1.bmp,\nq/1.bmp,"); }));
  request_.processing.task = Task::embed;
  EXPECT_TRUE(fails_with("--task classify", [&] { labelled("0\n1\n0"); }));
}

using Labels = UserFiles;

TEST_F(Labels, GoToTheRowsOfArraysInOrderAndToFilesByName) {
  const std::string rows = save("rows.npy", counting(DType::float32, {3, 2}));
  request_.labels = write("l.csv", ",label\n0,1\n1,0\n2,1\n");
  EXPECT_EQ(items_of(build({rows}), &Item::label), (Strings{"1", "0", "1"}));
  request_.labels = write("l.csv", "id,label\n2,1\n0,0\n1,1\n");
  EXPECT_TRUE(refuses({rows}, "names none"));
  request_.labels = write("l.csv", "b.npy,0\na,1\n");
  const Workload files = build({save("a.npy", {1, 2}), save("b.npy", {3, 4})});
  EXPECT_EQ(items_of(files, &Item::label), (Strings{"1", "0"}));
  EXPECT_TRUE(refuses({}, "--labels needs the inputs"));
}

class Text : public UserFiles {
 protected:
  Text() {
    request_.processing.text.tokenizer = small_word_piece;
    graph_.inputs = {declare("input_ids", "n,s", DType::int32), declare("attention_mask", "n,s"),
                     declare("token_type_ids", "n,s", DType::int64),
                     declare("position_ids", "n,s", DType::int64)};
  }

  std::string lines() const {
    return write("lines.txt",
                 "\xEF\xBB\xBF"
                 "A\r\n\r\nb acc z\r\na b");
  }
};

TEST_F(Text, EachLineHasItsOwnLength) {
  const Workload workload = build({lines()});
  EXPECT_EQ(all_values(workload), (Values{2, 4, 3, 2, 5, 4, 6, 6, 0, 3, 2, 4, 5, 3}));
  EXPECT_EQ(items_of(workload, &Item::name), (Strings{"line 1", "line 3", "line 4"}));
  EXPECT_EQ(workload.shapes.size(), 3);
  EXPECT_FALSE(workload.synthetic());
  const TensorSet first = workload.sample(0).prepared.inputs;
  EXPECT_EQ(first[0].tensor.type(), (TensorType{DType::int32, {1, 3}}));
  EXPECT_EQ(first[1].tensor.dtype(), DType::float32);
  EXPECT_EQ(values_of(first[3].tensor), (Values{0, 1, 2}));
}

TEST_F(Text, AFixedShapeIsPaddedAndCutOff) {
  request_.shapes = {{"n", {2}}, {"s", {4}}};
  const Workload workload = build({lines()});
  EXPECT_EQ(all_values(workload), (Values{2, 4, 3, 1, 2, 5, 4, 3, 2, 4, 5, 3, 2, 4, 5, 3}));
  EXPECT_EQ(values_of(workload.sample(0).prepared.inputs[1].tensor),
            (Values{1, 1, 1, 0, 1, 1, 1, 1}));
  EXPECT_TRUE(noted(workload, "cut off 1 of 3 lines at 4 tokens"));
  EXPECT_EQ(workload.sample(1).items.size(), 1);
}

TEST_F(Text, MaxTokensCountsTheSpecialOnes) {
  request_.processing.text.max_tokens = 3;
  EXPECT_EQ(all_values(build({lines()})), (Values{2, 4, 3, 2, 5, 3, 2, 4, 3}));
  request_.processing.text.max_tokens = 2;
  EXPECT_TRUE(refuses({lines()}, "no room for text"));
}

TEST_F(Text, ComesFromATablesColumnOrFromClassFolders) {
  for (const char* table : {"idx,sentence,label\n0,\"a, b\",pos\n", "review;label\na, b;pos\n"}) {
    const Workload workload = build({write("t.csv", table)});
    EXPECT_EQ(all_values(workload), (Values{2, 4, 0, 5, 3})) << table;
    EXPECT_EQ(items_of(workload, &Item::label), Strings{"pos"});
  }
  EXPECT_TRUE(refuses({write("t.csv", "a b,pos\nb a,neg\n")}, "call one \"text\""));
  write("in/neg/1.txt", "a");
  write("in/pos/1.txt", "b");
  write("in/README.txt", "about");
  EXPECT_EQ(items_of(build({path("in")}), &Item::label), (Strings{"neg", "pos"}));
}

TEST_F(Text, BadTextOrAnotherModelsTokenizerIsRefused) {
  EXPECT_TRUE(refuses({write("a.txt", "a\ncaf\xE9")}, "line 2 is not valid UTF-8"));
  EXPECT_TRUE(refuses({write("a.txt", " \n\n")}, "holds no text"));
  graph_.weights = {{"table", StoredTensor::of(Tensor(DType::float32, {5, 4}))}};
  graph_.nodes = {{"Gather", {"table", "input_ids"}, {"y"}}};
  EXPECT_TRUE(refuses({lines()}, "the model's own tokenizer"));
  request_.processing.text.tokenizer = R"({"model": {"vocab": {}}})";
  EXPECT_TRUE(refuses({lines()}, "does not implement the model \"WordLevel\""));
  request_.processing.text.tokenizer = std::string(100'000, '[');
  EXPECT_TRUE(refuses({lines()}, "nested deeper"));
  request_.processing.text.tokenizer.clear();
  EXPECT_TRUE(refuses({lines()}, "give --tokenizer"));
}

TEST_F(Text, ACharacterMapAppliesBeforeTheBestScoresAreSought) {
  request_.processing.text.tokenizer = small_unigram;
  EXPECT_EQ(all_values(build({write("a.txt", "\1\1\2\2\1")})), (Values{1, 4, 0, 2}));
}

}  // namespace
}  // namespace runoff
