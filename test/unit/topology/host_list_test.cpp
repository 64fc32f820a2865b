#include "dart-base/src/topology/host_list.hpp"

#include <algorithm>

#include "test/unit/fabric_formats/checks.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::fabric::test {

TEST(HostList, Expands) {
  const std::vector<std::pair<std::string, Names>> cases = {
      {"", {}},
      {"n[008-011,20]", {"n008", "n009", "n010", "n011", "n20"}},
      {"n[9-10] n01,,n1\n", {"n9", "n10", "n01", "n1"}},
      {"r[1-2]n[1,3]-ib", {"r1n1-ib", "r1n3-ib", "r2n1-ib", "r2n3-ib"}},
      {"im[0],[1-2]x", {"im0", "1x", "2x"}}};
  for (const auto& [list, names] : cases) {
    EXPECT_EQ(expand_host_list(list), names) << list;
    EXPECT_EQ(count_host_list(list), names.size()) << list;
  }
}

TEST(HostList, RejectsMalformedAndOversizedLists) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"n[3-1]", "descending"},
      {"n[]", "expected a number"},
      {"n[1,]", "expected a number"},
      {"n[a-c]", "expected a number"},
      {"n[1-2", "unclosed"},
      {"n[[1]]", "unclosed"},
      {"n1]", "unexpected ']'"},
      {"n1\xC2\xA0n2", "not printable"},
      {"n[0-1000000]", "more than 1000000"},
      {"a[1-1000]b[1-1000],c", "more than 1000000"},
      {"a[1-65536]b[1-65536]c[1-65536]d[1-65536]", "more than 1000000"},
      {"n[0-18446744073709551615]", "expected a number"},
      {std::string(255, 'x') + "[1-2]", "more than 255 characters"}};
  for (const auto& test_case : cases) {
    const std::string message = capture_error([&] { expand_host_list(test_case.first); });
    EXPECT_NE(message.find(test_case.second), std::string::npos) << message;
  }
  EXPECT_EQ(count_host_list("a[1-1000]b[1-1000]"), kMaxListedNames);
}

TEST(HostList, Compresses) {
  EXPECT_EQ(compress_host_list(Names{"n8", "n9", "n10", "n12", "m01", "m02", "r1-ib", "r2-ib", "x7"}),
            "n[8-10,12],m[01-02],r1-ib,r2-ib,x7");
  EXPECT_EQ(compress_host_list(Names{"n1", "n02", "n3"}), "n[1,02,3]");
  EXPECT_EQ(compress_host_list(expand_host_list("n[1-70000]")), "n[1-65536,65537-70000]");
}

TEST(HostList, CompressionRoundTripsAndOrderIsTotal) {
  RandomGenerator generator(1);
  for (int round = 0; round < 2000; ++round) {
    Names names(generator.draw_int(1, 12));
    for (std::string& name : names) {
      for (int length = generator.draw_int(1, 4); length > 0; --length) name += "nn-0019"[generator.draw_int(0, 6)];
    }
    ASSERT_EQ(expand_host_list(compress_host_list(names)), names);
    std::ranges::sort(names, natural_less);
    ASSERT_EQ(expand_host_list(compress_host_list(names)), names);
    for (std::size_t later = 0; later < names.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        ASSERT_EQ(natural_less(names[earlier], names[later]), names[earlier] != names[later]);
      }
    }
  }
}

}  // namespace fletch::fabric::test
