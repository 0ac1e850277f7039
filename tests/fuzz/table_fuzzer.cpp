// CSV. The first byte chooses whether it is read as numbers, as text or as labels.
#include "fuzz/seeded.h"
#include "workload/declare.h"
#include "workload/labels.h"
#include "workload/shapes.h"
#include "workload/table.h"

namespace runoff {
namespace {

void read_numbers(const CsvReader& table, const std::vector<ValueInfo>& inputs) {
  std::vector<std::string> notes;
  const SharedCorpus corpus = table_corpus(table, inputs, "", notes);
  require(corpus->size() > 0);
  for (size_t sample = 0; sample < corpus->size(); ++sample) {
    require(!corpus->items(sample).empty());
    apply_shapes(inputs, corpus->shapes(sample));
    for (const NamedTensor& input : tensors_of(*corpus, sample)) {
      read_all(input.tensor);
    }
  }
}

void read_labels(const CsvReader& table) {
  const TensorSet sample = {{"x", Tensor(DType::float32, {1, 2})}};
  const SharedCorpus corpus = annotated(array_corpus({sample, sample}), {{"a.npy", "b/c.npy"}});
  std::vector<std::string> notes;
  require(with_labels(corpus, table, {declare("x", "n,2")}, notes)->items(1).size() == 1);
}

}  // namespace

std::vector<std::string> fuzz_seeds() {
  return {"0id,a,b,label\r\n1,2.5,-3e2,cat\r\n2,nan,true,\"a \"\"b\"\"\"\r\n",
          "0sep=;\n1,5;2\n;\n3;4,25\n5;6\n",
          "1x_0\tx_1\tk\ty\n1\t2\t3\t1.0\n4\t5\t6\t0.0\n",
          "2,text,label\n0,\"one\ntwo\",1\n",
          "3file,label\na,1\n.\\b\\c.npy,2\n",
          "3cat\ndog\n"};
}

void fuzz(Bytes input) {
  if (input.empty()) {
    return;
  }
  const CsvReader table(as_text(input).substr(1), "table.csv");
  std::vector<std::string> notes;
  switch (static_cast<unsigned>(input[0]) % 4) {
    case 0:
      return read_numbers(table, {declare("x", "2,?", DType::float16)});
    case 1:
      return read_numbers(table,
                          {declare("x", "n,2", DType::int8), declare("k", "3", DType::uint64)});
    case 2:
      holds_only_numbers(table);
      return require(!table_texts(table, notes).empty());
    default:
      return read_labels(table);
  }
}

}  // namespace runoff
