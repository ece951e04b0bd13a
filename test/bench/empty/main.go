// Command empty does nothing. Its run time is what any Go program costs.
package main

func main() {}
