// A std::shared_ptr that holds itself.
#include <memory>

#include "cases.h"

struct Session {
    std::shared_ptr<Session> self;
};

APART void attach(const std::shared_ptr<Session> &session) {
    session->self = session;
    use(nullptr);
}

static void shared() {
    auto session = std::make_shared<Session>();
    attach(session);
}

MAIN(CASE(shared))
