// RUN: not qdq-opt %s -p inlin 2>&1 | filecheck %s
// CHECK: did you mean 'inline'
