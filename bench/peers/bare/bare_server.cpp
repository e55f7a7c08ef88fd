// What the kernel allows: answers each read with the same bytes, and parses nothing.
//
//   bare_server --port N
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

namespace {

constexpr std::string_view kResponse =
    "HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 1970 00:00:00 GMT\r\nContent-Type: text/plain; charset=utf-8\r\n"
    "Content-Length: 13\r\n\r\nHello, World!";

int listen_on(uint16_t port) {
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const bool bound = bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return bound && listen(fd, SOMAXCONN) == 0 ? fd : -1;
}

void watch(int epoll, int fd) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

void answer(int fd) {
  std::array<char, 4096> request;
  if (recv(fd, request.data(), request.size(), 0) > 0) {
    send(fd, kResponse.data(), kResponse.size(), MSG_NOSIGNAL);
  } else {
    close(fd);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int listener = argc > 2 ? listen_on(static_cast<uint16_t>(std::stoi(argv[2]))) : -1;
  if (listener < 0) {
    std::perror("bare_server --port N");
    return 2;
  }
  const int epoll = epoll_create1(0);
  watch(epoll, listener);
  std::array<epoll_event, 256> events{};
  while (true) {
    const int count = epoll_wait(epoll, events.data(), events.size(), -1);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      if (event.data.fd != listener) {
        answer(event.data.fd);
        continue;
      }
      for (int fd = 0; (fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) watch(epoll, fd);
    }
  }
}
