-- | The least that makes a shared library with closures, info tables and local code.
module Specimen (answer, doubled) where

answer :: Maybe ()
answer = Just ()

doubled :: [a] -> [a]
doubled [] = []
doubled (x : rest) = x : x : doubled rest
