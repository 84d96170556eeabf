-- | A user of the cabal package: dumps itself to the file named, then waits for stdin to end.
module Main (main) where

import Control.Exception (IOException, evaluate, try)
import Hsdump (dumpHeap)
import System.Environment (getArgs)
import System.IO (hFlush, isEOF, stdout)

data Mark = Mark Int Int

main :: IO ()
main = do
  [path, count] <- getArgs
  marks <- mapM (\i -> evaluate (Mark i i)) [1 .. read count]
  dumpHeap path
  again <- try (dumpHeap path) :: IO (Either IOException ())
  putStrLn ("READY " ++ show again) >> hFlush stdout
  _ <- isEOF
  print (sum [a + b | Mark a b <- marks])
