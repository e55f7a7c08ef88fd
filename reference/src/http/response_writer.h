// The wire form of responses. Each function appends to the connection's output and sends as its name says.
#pragma once

#include "http/connection.h"

namespace eleventh::detail {

void send_response(Connection& connection, const Response& response, std::string_view body);
// For a request that cannot be served. The connection must then be closed.
void send_refusal(Connection& connection, const StatusError& error);

// Appends the head for a body of that size. False if none may follow: for HEAD, or a status that has none.
bool begin_sized(Connection& connection, const Response& response, size_t size);

// A body of unknown length: chunked, or for HTTP/1.0 ended by the close. These only append.
// begin_stream() returns what begin_sized() does.
bool begin_stream(Connection& connection, const Response& response);
void append_chunk(Connection& connection, std::string_view bytes);
void end_stream(Connection& connection);

}  // namespace eleventh::detail
