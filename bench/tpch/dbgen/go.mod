module github.com/ontogate/ontogate/bench/tpch/dbgen

go 1.26

require github.com/pingcap/go-tpc v1.0.7
