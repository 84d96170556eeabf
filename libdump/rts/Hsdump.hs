{-# LANGUAGE TemplateHaskell #-}

-- | Heap dumps of the running program. Depending on this package is enough to make a program dump
-- its heap on @SIGUSR2@; import it only to take a dump from code.
module Hsdump (dumpHeap) where

import Control.Concurrent (MVar, newMVar, threadDelay, withMVar)
import Control.Monad (unless)
import Foreign.C (CBool (..), CString)
import Foreign.Ptr (nullPtr)
import qualified GHC.Foreign as Foreign
import GHC.IO.Encoding (getFileSystemEncoding)
import Language.Haskell.TH.Syntax (ForeignSrcLang (LangC), Loc (..), addForeignSource, location)
import System.IO.Unsafe (unsafePerformIO)

foreign import ccall safe "hsd_trigger_call" call :: CString -> IO CBool

foreign import ccall unsafe "hsd_trigger_answer" answer :: IO CString

-- | Writes a dump to a new file, and returns when it is whole. Other threads run meanwhile.
-- Throws an 'IOError' that gives the reason if there is no dump, as when the file exists.
dumpHeap :: FilePath -> IO ()
dumpHeap path = withMVar turn $ \() -> do
  encoding <- getFileSystemEncoding
  _ <- pollUntil (/= 0) (Foreign.withCString encoding path call)
  reason <- pollUntil (/= nullPtr) answer >>= Foreign.peekCString encoding
  unless (null reason) $ ioError (userError ("dumpHeap: " ++ reason))

-- | A foreign call that waited would stop every thread of the non-threaded runtime.
pollUntil :: (a -> Bool) -> IO a -> IO a
pollUntil done action = do
  result <- action
  if done result then pure result else threadDelay 2000 >> pollUntil done action

turn :: MVar ()
turn = unsafePerformIO (newMVar ())
{-# NOINLINE turn #-}

-- Gives glue.c the address of HsdumpMain.wrappedMain, whose symbol holds the z-encoded unit id.
do
  unit <- loc_package <$> location
  let codes = [('z', "zz"), ('Z', "ZZ"), ('-', "zm"), ('.', "zi"), ('_', "zu"), ('+', "zp")]
      encoded = concatMap (\c -> concat (take 1 ([code | (plain, code) <- codes, plain == c] ++ [[c]]))) unit
      symbol = encoded ++ "_HsdumpMain_wrappedMain_closure"
  addForeignSource LangC ("extern char " ++ symbol ++ "[]; void *const hsd_wrapped_main = " ++ symbol ++ ";\n")
  pure []
