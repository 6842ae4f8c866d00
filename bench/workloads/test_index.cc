// A short unit test in C++: it writes records as text, parses them into an index, and counts them.
// usage: test_index CASE
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

using Record = std::vector<std::string>;

static std::unique_ptr<Record> parse(const std::string &line) {
    auto record = std::make_unique<Record>();
    std::istringstream fields(line);
    for (std::string field; std::getline(fields, field, ',');) record->push_back(field);
    return record;
}

int main(int argc, char **argv) {
    size_t records = 100 * (argc > 1 ? std::stoul(argv[1]) : 1), found = 0;
    std::map<std::string, std::vector<std::unique_ptr<Record>>> index;
    for (size_t i = 0; i < records; i++) {
        std::ostringstream line;
        line << "customer number " << i % 97 << ",order number " << i << ',' << i * 3;
        auto record = parse(line.str());
        auto &orders = index[record->front()];
        orders.push_back(std::move(record));
    }
    for (const auto &entry : index) found += entry.second.size();
    std::cout << found << " of " << records << " records were found\n";
    return found != records;
}
