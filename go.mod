module sparkledger

go 1.26.0
